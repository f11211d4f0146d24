"""Turns that only the database shows, since the log that told of their start has been cut.

It does not say which process runs a turn, or whether that waits. So all that we can do is not to claim to see.
"""

import threading
from pathlib import Path

from msgspec import Struct

from ..base.problems import Problem
from ..opencode.v1 import database
from ..state.events import name_of
from ..state.model import Instance, Snapshot
from .engine import Engine

# No turn begins sooner, and a start time may be a second off. An earlier turn is of the process before.
_FIRST_TURN_SECONDS = 1.5


class _Suspect(Struct):
    database: Path
    sessions: set[str] | None = None  # None until the first look


class UnseenTurns:
    """Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._suspects: dict[str, _Suspect] = {}

    def log_is_cut(self, key: str, database_file: Path) -> None:
        with self._lock:
            self._suspects.setdefault(key, _Suspect(database_file))

    def poll(self) -> None:
        """It costs nothing once those turns are over, since a later one shows by itself."""
        with self._lock:
            for key, suspect in list(self._suspects.items()):
                self._look(key, suspect, self._engine.settled())

    def _look(self, key: str, suspect: _Suspect, state: Snapshot) -> None:
        everyone = state.instances.values()
        if any(each.sight == "pending" and each.health not in ("unresponsive", "suspended") for each in everyone):
            return  # the turn may yet prove to be that one's
        instance = state.instances.get(key)
        unseen = _unexplained(instance, suspect.database, state) if instance else set()
        is_first_look = suspect.sessions is None
        suspect.sessions = unseen if suspect.sessions is None else unseen & suspect.sessions
        if not (instance and suspect.sessions):
            del self._suspects[key]
            self._engine.report(f"unseen {key}")
        elif is_first_look:
            text = (
                f"{name_of(instance)} (PID {instance.pid}) may be in a turn that OpenCode's log does not show. "
                "Look at it; the tray sees it again from its next step."
            )
            self._engine.report(f"unseen {key}", Problem(text, blinding=True, remedy="dismiss"))


def _unexplained(instance: Instance, path: Path, state: Snapshot) -> set[str]:
    others = [*state.instances.values(), *(each.instance for each in state.ended)]
    explained = {session.id for each in others for session in each.sessions.values() if session.is_active}
    explained |= {each.id for each in state.interrupted}
    scripted_in = {each.directory for each in others if each.kind == "run"}
    return {
        session
        for session, folder in database.unfinished_since(path, instance.started + _FIRST_TURN_SECONDS).items()
        if session not in explained and folder not in scripted_in and (instance.url or folder == instance.directory)
    }
