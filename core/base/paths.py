"""Where our files and OpenCode's live."""

from pathlib import Path

import platformdirs

APP = "opencode-tray"
ASSETS = Path(__file__).parents[2] / "assets"


def config_file() -> Path:
    return platformdirs.user_config_path(APP, appauthor=False) / "config.toml"


def state_dir() -> Path:
    return platformdirs.user_state_path(APP, appauthor=False)


def log_file() -> Path:
    return state_dir() / "tray.log"


def teams_root() -> Path:
    return Path.home() / ".opencode-teams"
