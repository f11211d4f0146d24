"""Where our files and OpenCode's live."""

import os
from collections.abc import Mapping
from pathlib import Path

import platformdirs

APP = "opencode-tray"
ASSETS = Path(__file__).parents[2] / "assets"
_OPENCODE_ROOTS = {"config": ".config", "data": ".local/share", "state": ".local/state"}


def config_file() -> Path:
    return platformdirs.user_config_path(APP, appauthor=False) / "config.toml"


def state_dir() -> Path:
    return platformdirs.user_state_path(APP, appauthor=False)


def log_file() -> Path:
    return state_dir() / "tray.log"


def teams_root() -> Path:
    return Path.home() / ".opencode-teams"


def opencode_dir(kind: str, environment: Mapping[str, str] = os.environ) -> Path:
    """OpenCode follows the XDG rules on every system, Windows and macOS included."""
    home = environment.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home()
    root = environment.get(f"XDG_{kind.upper()}_HOME") or Path(home, _OPENCODE_ROOTS[kind])
    return Path(root, "opencode")
