"""Where OpenCode keeps its own files."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..system.host import host

_OPENCODE_ROOTS = {"config": ".config", "data": ".local/share", "state": ".local/state"}


def opencode_dir(kind: str, environment: Mapping[str, str] = os.environ) -> Path:
    """OpenCode follows the XDG rules on every system, Windows and macOS included."""
    home = environment.get(host.home_variable) or Path.home()
    root = environment.get(f"XDG_{kind.upper()}_HOME") or Path(home, _OPENCODE_ROOTS[kind])
    return Path(root, "opencode")
