"""Builds this system's package into dist/. Needs `pip install .[package]`, not an editable install.

Linux: a .deb. Windows: an installer, if makensis is on PATH. macOS: a zipped .app.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from opencode_tray.core import __version__
from opencode_tray.core.system.linux import desktop_entry
from opencode_tray.tray.icon import images
from opencode_tray.tray.window.toolkit import DEBIAN_PACKAGES

HERE = Path(__file__).resolve().parent
WORK, DIST = Path("build").resolve(), Path("dist").resolve()
FROZEN = DIST / "opencode-tray"
_CONTROL = """\
Package: opencode-tray
Version: {version}
Architecture: {architecture}
Maintainer: The opencode-tray project
Section: devel
Priority: optional
Installed-Size: {kilobytes}
Depends: libc6 (>= {glibc}), libxcb1, {libraries}
Recommends: tmux, xdg-utils
Suggests: git, libnotify-bin
Description: Tray icon that watches OpenCode agents
 Shows whether your agents are working, waiting for you or dead, says why
 one ended, and starts teammates.
"""


def run(*command: object) -> str:
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def freeze() -> None:
    WORK.mkdir(exist_ok=True)
    icon = WORK / ("icon.icns" if sys.platform == "darwin" else "icon.ico")
    images.draw("working", 256).save(icon)
    os.environ["OPENCODE_TRAY_ICON"] = str(icon)
    places = ["--workpath", WORK, "--distpath", DIST]
    run(sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level=WARN", *places, HERE / "opencode-tray.spec")
    shutil.copy(HERE.parent / "LICENSE", FROZEN)


def make_deb() -> Path:
    root = WORK / "deb"
    shutil.rmtree(root, ignore_errors=True)

    def placed(path: str) -> Path:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        return root / path

    shutil.copytree(FROZEN, placed("usr/lib/opencode-tray"), symlinks=True)
    placed("usr/bin/opencode-tray").symlink_to("../lib/opencode-tray/opencode-tray")
    shutil.copy(HERE.parent / "LICENSE", placed("usr/share/doc/opencode-tray/copyright"))
    more = b"Comment=Watch your OpenCode agents\nCategories=Development;\nStartupNotify=false\n"
    placed("usr/share/applications/opencode-tray.desktop").write_bytes(desktop_entry.compose(["opencode-tray"]) + more)
    for size in (16, 32, 48, 128, 256):
        images.draw("working", size).save(placed(f"usr/share/icons/hicolor/{size}x{size}/apps/opencode-tray.png"))
    architecture = run("dpkg", "--print-architecture")
    kilobytes = sum(path.lstat().st_size for path in root.rglob("*")) // 1024
    facts = {"version": __version__, "architecture": architecture, "glibc": platform.libc_ver()[1]}
    placed("DEBIAN/control").write_text(
        _CONTROL.format(kilobytes=kilobytes, libraries=", ".join(DEBIAN_PACKAGES), **facts)
    )
    package = DIST / f"opencode-tray_{__version__}_{architecture}.deb"
    run("chmod", "-R", "u=rwX,go=rX", root)
    run("dpkg-deb", "--root-owner-group", "--build", root, package)
    return package


def make_installer() -> Path:
    if not shutil.which("makensis"):
        print("makensis is not on PATH, so there is only the folder. Install NSIS for the installer.")
        return FROZEN
    run("makensis", f"-DVERSION={__version__}", f"-DDIST={DIST}", f"-DWORK={WORK}", HERE / "installer.nsi")
    return DIST / f"opencode-tray-{__version__}-setup.exe"


def make_app_archive() -> Path:
    archive = DIST / f"opencode-tray-{__version__}-macos-{platform.machine()}.zip"
    run("ditto", "-c", "-k", "--keepParent", DIST / "OpenCode Tray.app", archive)  # zip would break its signature
    return archive


if __name__ == "__main__":
    freeze()
    print({"win32": make_installer, "darwin": make_app_archive}.get(sys.platform, make_deb)())
