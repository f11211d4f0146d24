"""Starting at login: an XDG autostart entry, the Run key or a LaunchAgent."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..base import paths
from ..base.files import write_atomically
from . import programs

LABEL = "io.github.opencode-tray"
_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def desktop_entry(command: Sequence[str]) -> bytes:
    # Escaped twice, as the specification has it: once as an argument and once as a value.
    quoted = (re.sub(r'["`$\\]', r"\\\g<0>", word).replace("\\", "\\\\").replace("%", "%%") for word in command)
    line = " ".join(f'"{word}"' for word in quoted).replace("\n", "\\n")
    return os.fsencode(f"[Desktop Entry]\nType=Application\nName=OpenCode Tray\nIcon={paths.APP}\nExec={line}\n")


def launch_agent(command: Sequence[str]) -> bytes:
    import plistlib

    # Without AbandonProcessGroup, launchd would end what the tray started when the tray quits.
    keys = {"RunAtLoad": True, "AbandonProcessGroup": True, "LimitLoadToSessionType": "Aqua"}
    return plistlib.dumps({"Label": LABEL, "ProgramArguments": list(command), **keys})


if sys.platform == "win32":
    import winreg

    def is_on() -> bool:
        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            return bool(winreg.QueryValueEx(key, paths.APP)[0])
        return False

    def switch(on: bool) -> None:
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            if on:
                command = subprocess.list2cmdline(programs.own_command(windowed=True))
                winreg.SetValueEx(key, paths.APP, 0, winreg.REG_SZ, command)
            elif is_on():
                winreg.DeleteValue(key, paths.APP)

else:

    def entry_path() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "autostart", f"{paths.APP}.desktop")

    def is_on() -> bool:
        """A desktop's own settings turn an entry off by adding a line to it."""
        with contextlib.suppress(OSError):
            return not re.search(rb"(?m)^(Hidden=true|X-GNOME-Autostart-enabled=false)", entry_path().read_bytes())
        return False

    def switch(on: bool) -> None:
        if on:
            compose = launch_agent if sys.platform == "darwin" else desktop_entry
            write_atomically(entry_path(), compose(programs.own_command()))
        else:
            entry_path().unlink(missing_ok=True)
