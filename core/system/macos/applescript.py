"""Running one of our scripts."""

import subprocess

from ...base.errors import TrayError
from ...base.text import clip, one_line
from .. import programs

# The first time that a script addresses an application, macOS asks the user.
_SECONDS = 120


def source(script: str) -> str:
    return f"on run argv\n{script.strip()}\nend run"


def command(script: str, *arguments: str) -> list[str]:
    lines = [word for line in source(script).splitlines() for word in ("-e", line)]
    return ["/usr/bin/osascript", *lines, "--", *arguments]


def run(script: str, *arguments: str) -> str:
    try:
        done = programs.run(command(script, *arguments), timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise TrayError("macOS may be waiting for your permission. Answer its question, and try again.") from None
    if done.returncode:
        is_refused = "(-1743)" in done.stderr  # errAEEventNotPermitted
        remedy = " Allow it in System Settings, Privacy & Security, Automation." if is_refused else ""
        raise TrayError(f"{clip(one_line(done.stderr), 200)}{remedy}")
    return done.stdout.strip()
