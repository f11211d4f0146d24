"""Finding and opening OpenCode Desktop."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..base.errors import TrayError
from ..system import finding, programs
from ..system.host import host

OVERRIDE = "OPENCODE_DESKTOP_BINARY"
_FLATPAK = "flatpak/exports/bin/ai.opencode.opencode"
_KNOWN_PATHS = {
    "linux": (
        "/opt/OpenCode/ai.opencode.desktop",
        "/opt/OpenCode/@opencode-aidesktop",
        "/usr/bin/OpenCode",
        f"~/.local/share/{_FLATPAK}",
        f"/var/lib/{_FLATPAK}",
    ),
    "macos": (
        "/Applications/OpenCode.app/Contents/MacOS/OpenCode",
        "~/Applications/OpenCode.app/Contents/MacOS/OpenCode",
        "/Applications/OpenCode.app",
        "~/Applications/OpenCode.app",
    ),
    "windows": (
        r"${LOCALAPPDATA}\Programs\@opencodedesktop\OpenCode.exe",
        r"${LOCALAPPDATA}\Programs\@opencode-aidesktop\OpenCode.exe",
        r"${LOCALAPPDATA}\OpenCode\OpenCode.exe",
        r"~\scoop\apps\opencode-desktop\current\OpenCode.exe",
    ),
}


_DESKTOP_NAME = re.compile(r"ai\.opencode\.desktop(\.beta|\.dev)?|@opencode-?(ai)?desktop")
_PRODUCT_NAME = re.compile(r"OpenCode( Beta| Dev)?(\.exe)?")


def is_desktop(program: Path) -> bool:
    """Windows ignores case, so there OpenCode.exe and the command opencode.exe differ by their neighbours."""
    if _DESKTOP_NAME.fullmatch(program.name):
        return True
    if not _PRODUCT_NAME.fullmatch(program.name) and program.name.lower() != "opencode.exe":
        return False
    neighbours = ("resources/app.asar", "../Info.plist", "opencode-cli.exe", "opencode-cli")
    return any((program.parent / name).exists() for name in neighbours)


def _candidates() -> Iterator[Path]:
    yield from (Path(os.path.expandvars(path)).expanduser() for path in _KNOWN_PATHS[host.name])
    yield from host.link_handlers("opencode")
    for name in ("opencode-desktop", "ai.opencode.desktop"):
        yield from (path for path in finding.find_all(name) if path.suffix != ".cmd")
    yield from filter(is_desktop, finding.find_all("OpenCode"))


def find() -> Path:
    if chosen := os.environ.get(OVERRIDE):
        if not (path := Path(chosen).expanduser().absolute()).exists():
            raise TrayError(f"{OVERRIDE} names {chosen}, which does not exist. Correct or unset it.")
        return path
    if found := next(filter(Path.exists, _candidates()), None):
        return found
    raise TrayError(f"OpenCode Desktop was not found. Get it from https://opencode.ai/download, or set {OVERRIDE}.")


def link(directory: str, session: str | None = None) -> str:
    """Desktop ignores folder arguments. Pass a session only for 2.x, which has dropped the other link."""
    if session:
        return f"opencode://session/{quote(session, safe='')}"
    return f"opencode://open-project?directory={quote(os.fsencode(directory), safe='')}"


def open_desktop(deep_link: str | None = None) -> None:
    """Its PID is of no use: a second launch hands over to the first, and quits."""
    program, arguments = find(), [deep_link] if deep_link else []
    bundle = next((path for path in (program, *program.parents) if path.suffix == ".app"), None)
    if program != bundle:
        try:
            host.start([str(program), *arguments], str(Path.home()), orphan=True)
            return
        except TrayError:
            if not bundle:
                raise
    done = programs.run(["/usr/bin/open", "-a", str(bundle), *arguments])
    if done.returncode:
        raise TrayError(f"{bundle} did not open: {done.stderr.strip()[:200]} Install it again.")
