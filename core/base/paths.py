"""Where our files live."""

import contextlib
import functools
import sys
from pathlib import Path

import platformdirs

APP = "opencode-tray"
DISPLAY_NAME = "OpenCode Tray"
TEAMS = ".opencode-teams"
ASSETS = Path(__file__).parents[2] / "assets"
# The file that holds the version, which every upgrade writes.
PROGRAM = Path(sys.executable) if getattr(sys, "frozen", False) else Path(__file__).parents[1] / "__init__.py"
# On macOS platformdirs obeys XDG variables, which a shell may have and a tray that starts at login has not.
_IS_MACOS = sys.platform == "darwin"


def _stamp_of_the_program() -> tuple[int, int] | None:
    """None while its file is missing."""
    with contextlib.suppress(OSError):
        status = PROGRAM.stat()
        return status.st_mtime_ns, status.st_ino
    return None


_STAMP_AT_THE_START = _stamp_of_the_program()


def has_been_upgraded() -> bool:
    """Whether this program's files have been replaced since this process started."""
    return _stamp_of_the_program() not in (_STAMP_AT_THE_START, None)


def config_file() -> Path:
    return _fixed_on_macos(platformdirs.user_config_path(APP, appauthor=False)) / "config.toml"


def state_dir() -> Path:
    return _fixed_on_macos(platformdirs.user_state_path(APP, appauthor=False))


def log_file() -> Path:
    return state_dir() / "tray.log"


def window_address() -> Path:
    return state_dir() / "window-control.json"


def teams_root() -> Path:
    return Path.home() / TEAMS


def journals_dir() -> Path:
    """The folder with a journal for each unfinished merge or move of a worktree."""
    return teams_root() / "unfinished"


def _fixed_on_macos(usual: Path) -> Path:
    if not _IS_MACOS:
        return usual
    fixed = Path.home() / "Library" / "Application Support" / APP
    if usual != fixed:
        _copy_old_folder(usual, fixed)
    return fixed


@functools.cache
def _copy_old_folder(old: Path, fixed: Path) -> None:
    """Copy what 0.1.0 stored under an XDG variable to the fixed folder, once. Existing files are kept."""
    import shutil

    if not old.is_dir() or (done := old / "moved.txt").exists():
        return
    with contextlib.suppress(OSError):
        fixed.mkdir(mode=0o700, parents=True, exist_ok=True)
        for each in (each for each in old.iterdir() if not (fixed / each.name).exists()):
            if each.name == "bridges":  # the plugin that is installed goes on writing there
                (fixed / each.name).symlink_to(each)
            elif each.is_dir():
                shutil.copytree(each, fixed / each.name)
            elif each.is_file():
                shutil.copy2(each, fixed)
        done.write_text(f"opencode-tray now uses {fixed}\n", encoding="utf-8")
