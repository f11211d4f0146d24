"""What we read and write in the registry."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...base import paths

assert sys.platform == "win32"

import winreg  # noqa: E402

_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def has_run_entry() -> bool:
    with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        return bool(winreg.QueryValueEx(key, paths.APP)[0])
    return False


def set_run_entry(command: Sequence[str] | None) -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        if command:
            winreg.SetValueEx(key, paths.APP, 0, winreg.REG_SZ, subprocess.list2cmdline(command))
        elif has_run_entry():
            winreg.DeleteValue(key, paths.APP)


def link_handlers(scheme: str) -> Iterator[Path]:
    """Installers let the user pick the folder, but register the program for its links."""
    for root in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
        with contextlib.suppress(OSError):
            command = winreg.QueryValue(root, rf"Software\Classes\{scheme}\shell\open\command")
            if found := re.match(r'"?(.+?\.exe)', command, re.IGNORECASE):
                yield Path(found[1])
