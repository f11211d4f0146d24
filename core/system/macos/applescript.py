"""Opening a terminal through AppleScript."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ...base.errors import TrayError
from ...base.text import clip, one_line
from .. import programs

_TERMINAL_SCRIPT = ('tell application "Terminal"', "do script (item 1 of given)", "activate", "end tell")
_ITERM_SCRIPT = (
    'tell application "iTerm"',
    "create window with default profile command (item 1 of given)",
    "activate",
    "end tell",
)


def osascript(lines: Sequence[str], *arguments: str) -> list[str]:
    """Text reaches the script as `given`, never as part of its source."""
    script = [word for line in ("on run given", *lines, "end run") for word in ("-e", line)]
    return ["/usr/bin/osascript", *script, "--", *arguments]


def open_terminal(command: Sequence[str]) -> None:
    has_iterm = any(Path(folder, "Applications/iTerm.app").exists() for folder in ("/", Path.home()))
    script, line = (
        (_ITERM_SCRIPT, shlex.join(command)) if has_iterm else (_TERMINAL_SCRIPT, f"exec {shlex.join(command)}")
    )
    done = programs.run(osascript(script, line), timeout=120)  # the first time, macOS asks the user
    if done.returncode:
        raise TrayError(
            f"The terminal did not open ({clip(one_line(done.stderr), 200)}). "
            "Allow it in System Settings, Privacy & Security, Automation."
        )
