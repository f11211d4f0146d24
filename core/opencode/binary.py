"""Finding the OpenCode command, and its version."""

import contextlib
import functools
import json
import re
import subprocess
from pathlib import Path

from ..base import markers
from ..base.errors import TrayError
from ..base.files import change_stamp
from ..system import finding, programs
from ..system.environment import clean_environment
from .desktop import is_desktop

_PACKAGES = ("opencode-ai", "@opencode/cli")


def find() -> Path:
    for found in finding.find_all("opencode"):
        if found.suffix.lower() == ".cmd":
            # cmd.exe would expand & and % in our arguments, so we run what the shim would.
            folders = (found.parent / "node_modules", found.parent.parent)
            inside = (folder / package / "bin" / "opencode.exe" for folder in folders for package in _PACKAGES)
            if real := next(filter(Path.exists, inside), None):
                return real
        elif not is_desktop(found.resolve()):
            return found
    raise TrayError("The opencode command was not found. Install it with `npm install -g opencode-ai`.")


def version_of(program: Path) -> str | None:
    return _version(program.resolve(), change_stamp(program))


@functools.lru_cache(maxsize=16)
def _version(program: Path, _stamp: object) -> str | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        package = json.loads((program.parent.parent / "package.json").read_bytes())
        if "opencode" in package["name"]:
            return str(package["version"])
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        environment = {**clean_environment(), markers.HELPER: "1"}
        if found := re.search(
            r"\d+\.\d+\.\d+\S*", programs.run([str(program), "--version"], 20, "", environment).stdout
        ):
            return found[0]
    return None
