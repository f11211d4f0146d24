"""Opening a new terminal window."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import TrayError
from ..base.text import clip, one_line
from . import programs

# What comes between each terminal's name and a command given as separate arguments.
_LINUX_TERMINALS = {
    "xdg-terminal-exec": [],
    "ptyxis": ["--"],
    "gnome-terminal": ["--"],
    "kgx": ["--"],
    "konsole": ["-e"],
    "xfce4-terminal": ["-x"],
    "mate-terminal": ["-x"],
    "ghostty": ["-e"],
    "kitty": [],
    "alacritty": ["-e"],
    "wezterm": ["start", "--"],
    "foot": [],
    "x-terminal-emulator": ["-e"],
    "xterm": ["-e"],
}
_TERMINAL_SCRIPT = ('tell application "Terminal"', "do script (item 1 of given)", "activate", "end tell")
_ITERM_SCRIPT = (
    'tell application "iTerm"',
    "create window with default profile command (item 1 of given)",
    "activate",
    "end tell",
)


def applescript(lines: Sequence[str], *arguments: str) -> list[str]:
    """Text reaches the script as `given`, never as part of its source."""
    script = [word for line in ("on run given", *lines, "end run") for word in ("-e", line)]
    return ["/usr/bin/osascript", *script, "--", *arguments]


def _linux_terminal() -> list[str] | None:
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return None
    for name in filter(None, (os.environ.get("TERMINAL"), *_LINUX_TERMINALS)):
        if program := shutil.which(name):
            return [program, *_LINUX_TERMINALS.get(Path(name).name, ["-e"])]
    return None


def is_available() -> bool:
    return sys.platform in ("win32", "darwin") or _linux_terminal() is not None


def open_on_macos(command: Sequence[str]) -> None:
    has_iterm = any(Path(folder, "Applications/iTerm.app").exists() for folder in ("/", Path.home()))
    script, line = (
        (_ITERM_SCRIPT, shlex.join(command)) if has_iterm else (_TERMINAL_SCRIPT, f"exec {shlex.join(command)}")
    )
    done = programs.run(applescript(script, line), timeout=120)  # the first time, macOS asks the user
    if done.returncode:
        raise TrayError(
            f"The terminal did not open ({clip(one_line(done.stderr), 200)}). "
            "Allow it in System Settings, Privacy & Security, Automation."
        )


def windows_terminal_command(program: str, command: Sequence[str]) -> list[str]:
    return [program, "new-tab", *(argument.replace(";", "\\;") for argument in command)]


def open_window(command: Sequence[str]) -> None:
    if sys.platform == "darwin":
        open_on_macos(command)
    elif sys.platform == "win32":
        if program := programs.find("wt"):
            programs.start(windows_terminal_command(program, command), None)
        else:
            subprocess.Popen(command, env=programs.clean_environment(), creationflags=subprocess.CREATE_NEW_CONSOLE)
    elif terminal := _linux_terminal():
        environment = {name: value for name, value in programs.clean_environment().items() if name[:4] != "TMUX"}
        if folder := os.environ.get("TMUX_TMPDIR"):
            environment["TMUX_TMPDIR"] = folder
        programs.start([*terminal, *command], None, environment, orphan=True)
    else:
        raise TrayError("No terminal window can be opened here. Install one and set TERMINAL, or use tmux.")
