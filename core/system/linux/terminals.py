"""The terminal emulators that we know how to start."""

import os
import shutil
from pathlib import Path

# What comes between each terminal's name and a command given as separate arguments.
_TERMINALS = {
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


def launcher() -> list[str] | None:
    """The words that open a window for the command that follows them."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return None
    for name in filter(None, (os.environ.get("TERMINAL"), *_TERMINALS)):
        if program := shutil.which(name):
            return [program, *_TERMINALS.get(Path(name).name, ["-e"])]
    return None
