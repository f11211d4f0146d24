"""The XDG autostart entry."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...base import paths


def compose(command: Sequence[str]) -> bytes:
    # Escaped twice, as the specification has it: once as an argument and once as a value.
    quoted = (re.sub(r'["`$\\]', r"\\\g<0>", word).replace("\\", "\\\\").replace("%", "%%") for word in command)
    line = " ".join(f'"{word}"' for word in quoted).replace("\n", "\\n")
    return os.fsencode(f"[Desktop Entry]\nType=Application\nName=OpenCode Tray\nIcon={paths.APP}\nExec={line}\n")


def autostart_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "autostart", f"{paths.APP}.desktop")


def is_enabled(path: Path) -> bool:
    """A desktop's own settings turn an entry off by adding a line to it."""
    with contextlib.suppress(OSError):
        return not re.search(rb"(?m)^(Hidden=true|X-GNOME-Autostart-enabled=false)", path.read_bytes())
    return False
