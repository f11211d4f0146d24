"""What outlives the tray: reading it into the engine, and writing it back."""

import threading
import time
from collections.abc import Callable
from typing import Generic

from msgspec import field
from msgspec.structs import replace

from ..base import paths, stored
from ..base.errors import TrayError, explain
from ..base.files import change_stamp
from ..base.problems import Problem
from ..base.stored import Record
from ..state import observations as seen
from ..state.model import Interrupted, ProcessId, Result, Snapshot
from ..state.reduce_recall import LAST_TRAY
from ..system import stops
from ..system.host import host
from ..system.process import is_running
from ..watch.engine import Engine
from .watch_record import WatchRecord, record_of

_WATCH = "watch.json"


class SavedState(stored.Stored, frozen=True):
    recent_projects: tuple[str, ...] = ()
    interrupted: tuple[Interrupted, ...] = ()
    muted_until: float | None = None
    results: tuple[Result, ...] = ()
    muted_projects: dict[str, float] = field(default_factory=dict)
    budget_reached_on: str = ""
    known_dead: tuple[str, ...] = ()


def _to_save(state: Snapshot) -> SavedState:
    is_private = state.settings.sessions.private
    results = tuple(replace(each, prompt="", reply="") if is_private else each for each in state.results)
    interrupted = tuple(replace(each, prompt="") if is_private else each for each in state.interrupted)
    return SavedState(
        state.recent_projects,
        interrupted,
        state.muted_until,
        results,
        dict(state.muted_projects),
        state.budget_reached_on,
        state.known_dead,
    )


class _File(Generic[Record]):
    """One that cannot be read is tried again, and is not written until it has been."""

    def __init__(self, name: str, kind: type[Record], engine: Engine, take_in: Callable[[Record], None]) -> None:
        self._path, self._kind, self._engine, self._take_in = paths.state_dir() / name, kind, engine, take_in
        self.known: Record | None = None
        self._complaint = ""

    def read_once(self) -> None:
        if self.known:
            return
        try:
            known, complaint = stored.load(self._path, self._kind) or self._kind(), ""
        except (TrayError, OSError) as error:
            known, complaint = None, explain(error)
        if complaint != self._complaint:
            self._complaint = complaint
            self._engine.report(self._path.name, *([Problem(complaint, remedy="dismiss")] if complaint else []))
        if known:
            self._take_in(known)
            self._engine.settled()
            self.known = known

    def lacks(self, record: Record) -> bool:
        return self.known is not None and (record != self.known or not change_stamp(self._path))

    def write(self, record: Record) -> None:
        stored.load(self._path, self._kind)  # raises rather than overwrite what cannot be read
        stored.save(self._path, record)
        self.known = record


class Memory:
    """Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._state = _File("memory.json", SavedState, engine, self._remember)
        self._watch = _File(_WATCH, WatchRecord, engine, self._recall)
        self._is_closed = False

    def read(self) -> bool:
        """Whether a file is left to be tried again."""
        with self._lock:
            self._state.read_once()
            self._watch.read_once()
            return not (self._state.known and self._watch.known)

    def write(self, tray: ProcessId | None, is_final: bool = False) -> bool:
        """Whether the passing of time alone will change what is to be written."""
        with self._lock:
            if self._is_closed or not self._engine.snapshot.scanned:
                return False
            self._is_closed = is_final
            return self._write(replace(record_of(self._engine.snapshot, self._engine.private, time.time()), tray=tray))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True

    def write_for_a_command(self) -> None:
        """With no tray, it adds no instance, since nobody would be there to see how that ends."""
        with self._lock:
            before = self._watch.known or WatchRecord()
            record = record_of(state := self._engine.settled(), self._engine.private, time.time())
            known = {each.key for each in before.running}
            running = tuple(each for each in record.running if each.key in known)
            killed = before.tray if LAST_TRAY in state.problems else None  # the next tray has still to tell of it
            self._write(replace(record, tray=killed, running=running, last_to_go=()))

    def _write(self, record: WatchRecord) -> bool:
        if self._state.lacks(saved := _to_save(self._engine.snapshot)):
            self._state.write(saved)
        if self._watch.known and self._watch.lacks(replace(record, written=self._watch.known.written)):
            self._watch.write(replace(record, written=time.time()))
        return bool(record.last_to_go)

    def _remember(self, saved: SavedState) -> None:
        self._engine.post(
            seen.Remembered(
                saved.recent_projects,
                saved.interrupted,
                saved.muted_until,
                saved.results,
                saved.muted_projects,
                saved.budget_reached_on,
                saved.known_dead,
            )
        )

    def _recall(self, record: WatchRecord) -> None:
        gone = [(each, each.process) for each in record.running if each.process and not is_running(each.process)]
        gone_keys = {each.key for each, _ in gone}
        dead = [*(each for each, _ in gone), *(each.instance for each in (*record.ended, *record.last_to_go))]
        self._engine.post(
            seen.Recalled(
                ended=tuple(each.as_ended() for each in record.ended),
                living=tuple(each.as_instance() for each in record.running if each.key not in gone_keys),
                gone=tuple(
                    (each.without_the_finished_turns().as_instance(), stops.recorded(process)) for each, process in gone
                ),
                last_to_go=tuple(each.as_ended() for each in record.last_to_go),
                private={each.key: each.as_private() for each in dead},
                is_a_new_login=_is_from_an_earlier_login(record),
                watched_until=record.written or None,
                was_killed=_was_cut_off(record),
                leftovers=tuple(each.as_leftover() for each in record.leftovers if is_running(each.process)),
            )
        )


def _is_from_an_earlier_login(record: WatchRecord) -> bool:
    return 0 < record.written < host.login_began()


def _was_cut_off(record: WatchRecord) -> bool:
    return record.tray is not None and not is_running(record.tray)


def tray_was_killed() -> bool:
    record = stored.load(paths.state_dir() / _WATCH, WatchRecord)
    return record is not None and _was_cut_off(record) and not _is_from_an_earlier_login(record)
