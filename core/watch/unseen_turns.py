"""Turns that only the database shows, since the log has been cut, or has no lines that we can tell apart.

It does not say which process runs a turn, or whether that waits. So all that we can do is not to claim to see.
"""

import threading
import time
from pathlib import Path

from msgspec import Struct

from ..base.problems import Problem
from ..opencode.v1 import database
from ..state.events import name_of
from ..state.model import Instance, Snapshot
from .engine import Engine

# No turn begins sooner, and a start time may be a second off. An earlier turn is of the process before.
_FIRST_TURN_SECONDS = 1.5
# A new terminal's first lines may be on their way.
_LOG_LAG_SECONDS = 3


class _Suspect(Struct):
    database: Path
    sessions: set[str] | None = None  # None until the first look
    is_reported: bool = False


class UnseenTurns:
    """Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._suspects: dict[str, _Suspect] = {}

    def log_is_cut(self, key: str, database_file: Path) -> None:
        with self._lock:
            self._suspects.setdefault(key, _Suspect(database_file))

    def needs_polling(self) -> bool:
        with self._lock:
            return bool(self._suspects)

    def poll(self) -> None:
        with self._lock:
            for key, suspect in list(self._suspects.items()):
                instance = self._engine.snapshot.instances.get(key)
                is_blind = instance is not None and instance.sight == "hidden"
                if (
                    not is_blind
                    or suspect.sessions != set()
                    or database.was_written_within(3 * _LOG_LAG_SECONDS, suspect.database)
                ):
                    self._look(key, suspect, self._engine.settled())

    def _look(self, key: str, suspect: _Suspect, state: Snapshot) -> None:
        everyone = state.instances.values()
        if any(each.sight == "pending" and each.health not in ("unresponsive", "suspended") for each in everyone):
            return  # the turn may yet prove to be that one's
        instance = state.instances.get(key)
        is_blind = instance is not None and instance.sight == "hidden"
        unseen = _unexplained(instance, suspect.database, state) if instance else set()
        # Where there is a source, a later turn shows by itself.
        suspect.sessions = unseen if suspect.sessions is None or is_blind else unseen & suspect.sessions
        if not suspect.sessions and not is_blind:
            del self._suspects[key]
        if bool(suspect.sessions) != suspect.is_reported:
            suspect.is_reported = bool(suspect.sessions)
            self._engine.report(f"unseen {key}", *([_problem(instance)] if instance and suspect.sessions else []))


def _problem(instance: Instance) -> Problem:
    text = f"{name_of(instance)} (PID {instance.pid}) seems to be in a turn that OpenCode's log does not show."
    return Problem(f"{text} Look at it, since it may wait for you.", blinding=True, remedy="dismiss")


def _unexplained(instance: Instance, path: Path, state: Snapshot) -> set[str]:
    others = [*state.instances.values(), *(each.instance for each in state.ended)]
    explained = {session.id for each in others for session in each.sessions.values() if session.is_active}
    explained |= {each.id for each in state.interrupted}
    scripted_in = {each.directory for each in others if each.kind == "run"}
    return {
        session
        for session, folder, began in database.unfinished_since(path, instance.started + _FIRST_TURN_SECONDS)
        if instance.sight != "hidden" or time.time() - began > _LOG_LAG_SECONDS
        if session not in explained and folder not in scripted_in and (instance.url or folder == instance.directory)
    }
