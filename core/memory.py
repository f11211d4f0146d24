"""The part of the snapshot that outlives the tray."""

from pathlib import Path

from opencode_tray.core import history, paths, stored
from opencode_tray.core.errors import TrayError, explain
from opencode_tray.core.state.model import Interrupted, Problem, Snapshot
from opencode_tray.core.state.reducer import RECENT_EVENTS


class Memory(stored.Stored, frozen=True):
    recent_projects: tuple[str, ...] = ()
    interrupted: tuple[Interrupted, ...] = ()
    muted_until: float | None = None

    @classmethod
    def of(cls, state: Snapshot) -> "Memory":
        return cls(state.recent_projects, state.interrupted, state.muted_until)


def _path() -> Path:
    return paths.state_dir() / "memory.json"


def recall() -> Snapshot:
    problems = {}
    try:
        memory = stored.load(_path(), Memory) or Memory()
    except (TrayError, OSError) as error:
        memory, problems = Memory(), {"memory file": (Problem(explain(error)),)}
    return Snapshot(
        recent_projects=memory.recent_projects,
        interrupted=memory.interrupted,
        muted_until=memory.muted_until,
        recent_events=tuple(history.read(32 * 1024)[-RECENT_EVENTS:]),
        problems=problems,
    )


def keep(memory: Memory) -> None:
    stored.load(_path(), Memory)  # raises rather than overwrite what cannot be read
    stored.save(_path(), memory)
