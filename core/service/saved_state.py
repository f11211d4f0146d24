"""The part of the snapshot that outlives the tray."""

from pathlib import Path

from ..base import paths, stored
from ..base.errors import TrayError, explain
from ..base.problems import Problem
from ..state.model import Interrupted, Snapshot
from ..state.reducer import RECENT_EVENTS
from . import history


class SavedState(stored.Stored, frozen=True):
    recent_projects: tuple[str, ...] = ()
    interrupted: tuple[Interrupted, ...] = ()
    muted_until: float | None = None

    @classmethod
    def of(cls, state: Snapshot) -> "SavedState":
        return cls(state.recent_projects, state.interrupted, state.muted_until)


def _path() -> Path:
    return paths.state_dir() / "memory.json"


def load() -> Snapshot:
    problems = {}
    try:
        saved = stored.load(_path(), SavedState) or SavedState()
    except (TrayError, OSError) as error:
        saved, problems = SavedState(), {"saved state": (Problem(explain(error), remedy="dismiss"),)}
    return Snapshot(
        recent_projects=saved.recent_projects,
        interrupted=saved.interrupted,
        muted_until=saved.muted_until,
        recent_events=tuple(history.read(32 * 1024)[-RECENT_EVENTS:]),
        problems=problems,
    )


def save(saved: SavedState) -> None:
    stored.load(_path(), SavedState)  # raises rather than overwrite what cannot be read
    stored.save(_path(), saved)
