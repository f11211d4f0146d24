"""The state that outlives the tray: reading it into the engine, and writing it back."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic

from msgspec import field
from msgspec.structs import asdict, replace

from ...base import paths, spare, stored
from ...base.errors import TrayError, explain
from ...base.files import change_stamp
from ...base.problems import Problem, fault_text
from ...base.stored import Record
from ...state.messages import observations
from ...state.model import Cursor, Interrupted, ProcessId, Result, Snapshot
from ...state.model.waits import Wait
from ...system import stops
from ...system.host import host
from ...system.process import is_running
from ...watch.engine import Engine
from ...watch.final_turns import final_turns_of
from ...wording.events import TRAY_KILLED
from . import history
from .watch_record import WatchRecord, record_of

LAST_TRAY = "last tray"  # the source of a problem
MEMORY, WATCH = "memory.json", "watch.json"
_UNSAVED = "The last tray could not write to the disk when it quit, so its latest events and alarms may be missing."


class SavedState(stored.Stored, frozen=True):
    recent_projects: tuple[str, ...] = ()
    interrupted: tuple[Interrupted, ...] = ()
    muted_until: float | None = None
    results: tuple[Result, ...] = ()
    muted_projects: dict[str, float] = field(default_factory=dict)
    budget_reached_on: str = ""
    known_dead: tuple[str, ...] = ()
    cursor: Cursor = Cursor()
    waits: tuple[Wait, ...] = ()
    machine_cursors: dict[str, str] = field(default_factory=dict)


KINDS: dict[str, type[stored.Stored]] = {MEMORY: SavedState, WATCH: WatchRecord}


def _to_save(state: Snapshot, to_keep: SavedState) -> SavedState:
    """The part of a snapshot to save. With `sessions.private`, only prompts and replies in `to_keep` are saved."""
    results = state.results
    interrupted = tuple(replace(each, will_resume=False) for each in state.interrupted)  # a restart ends with the tray
    if state.settings.sessions.private:
        texts = {(each.session, each.time): (each.prompt, each.reply) for each in to_keep.results}
        prompts = {(each.id, each.time): each.prompt for each in to_keep.interrupted}
        pairs = ((each, *texts.get((each.session, each.time), ("", ""))) for each in results)
        results = tuple(replace(each, prompt=prompt, reply=reply) for each, prompt, reply in pairs)
        interrupted = tuple(replace(each, prompt=prompts.get((each.id, each.time), "")) for each in interrupted)
    return SavedState(
        recent_projects=state.recent_projects,
        interrupted=interrupted,
        muted_until=state.muted_until,
        results=results,
        muted_projects=dict(state.muted_projects),
        budget_reached_on=state.budget_reached_on,
        known_dead=state.known_dead,
        cursor=state.cursor,
        waits=state.waits,
        machine_cursors=dict(state.machine_cursors),
    )


class _File(Generic[Record]):
    """One state file, independent of the other. A failed read or write is a problem until a later try succeeds."""

    def __init__(self, name: str, kind: type[Record], engine: Engine, take_in: Callable[[Record], None]) -> None:
        self._path, self._kind, self._engine, self._take_in = paths.state_dir() / name, kind, engine, take_in
        self.known: Record | None = None  # as last read or written. Until it has been read, it is not written.
        self.complaint = ""
        self._stamp: object = None

    def read_once(self) -> None:
        if self.known:
            return
        try:
            known = stored.load_newest(self._path, self._kind) or self._kind()
        except (TrayError, OSError) as error:
            self._complain(explain(error))
            return
        self._complain("")
        self._stamp = None if spare.copies_of(self._path) else self._stamp_now()
        self._take_in(known)
        self._engine.settled()
        self.known = known

    def needs_mending(self) -> bool:
        """Whether a write has failed, or someone has changed or removed the file."""
        return bool(self.complaint) or not self._stamp or self._stamp != self._stamp_now()

    def write(self, record: Record, save: Callable[[Path, Record], None]) -> None:
        if not self.known:
            return
        try:
            save(self._path, record)
        except (TrayError, OSError) as error:
            self._complain(fault_text("Saving the state", error))
        else:
            self.known, self._stamp = record, self._stamp_now()
            self._complain("")

    def _stamp_now(self) -> object:
        return (stamp := change_stamp(self._path)) and stamp[:3]  # a change of its mode does no harm

    def _complain(self, text: str) -> None:
        if text != self.complaint:
            self.complaint = text
            self._engine.report(self._path.name, *([Problem(text, remedy="dismiss")] if text else []))


class StateStore:
    """Reads and writes memory.json and watch.json. Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._state = _File(MEMORY, SavedState, engine, self._load_saved_state)
        self._watch = _File(WATCH, WatchRecord, engine, self._load_last_run)
        self._is_closed = False

    def read(self) -> bool:
        """Read the files not yet read into the engine. Return whether one must be tried again."""
        with self._lock:
            self._state.read_once()
            self._watch.read_once()
            return not (self._state.known and self._watch.known)

    def complaints(self) -> dict[str, str]:
        """Map the name of each file that could not be read or written to the reason."""
        return {name: file.complaint for name, file in ((MEMORY, self._state), (WATCH, self._watch)) if file.complaint}

    def write(self, tray: ProcessId | None, is_final: bool = False) -> bool:
        """Save the state. Return whether to save again in a while, even if nothing changes."""
        with self._lock:
            if self._is_closed or not self._engine.snapshot.scanned:
                return False
            self._is_closed = is_final
            record = record_of(self._engine.snapshot, self._engine.internals, time.time())
            self._write(replace(record, tray=None if is_final else tray), is_the_tray=True)
            if is_final and tray and self._watch.complaint:
                stops.record(tray, "stop")  # or the next tray would take this one for killed
            return bool(record.last_to_go) or any(each.known and each.complaint for each in (self._state, self._watch))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True

    def write_for_a_command(self) -> None:
        """Save the state after a command with no tray. It adds no instance, since nobody would see how that ends."""
        with self._lock:
            before = self._watch.known or WatchRecord()
            record = record_of(state := self._engine.settled(), self._engine.internals, time.time())
            known = {each.key for each in before.running}
            running = tuple(each for each in record.running if each.key in known)
            killed = before.tray if LAST_TRAY in state.problems else None  # the next tray has still to tell of it
            self._write(replace(record, tray=killed, running=running, last_to_go=()), is_the_tray=False)

    def _write(self, record: WatchRecord, is_the_tray: bool) -> None:
        """Write the files that have changed. A command puts nothing aside: if it fails, it must have had no effect."""
        save = stored.save_or_put_aside if is_the_tray else stored.save
        state, watch = self._state, self._watch
        # Settings that cannot be read turn `private` on, which is no reason to erase what is stored.
        to_keep = state.known if self._engine.settings_are_in_doubt else None
        saved = _to_save(self._engine.snapshot, to_keep or SavedState())
        if not is_the_tray and state.known and state.known.cursor.start is None:
            saved = replace(saved, cursor=replace(saved.cursor, start=None))  # turns are news from the first tray on
        if saved != state.known or (is_the_tray and state.needs_mending()):
            state.write(saved, save)
        is_the_same = watch.known and replace(record, written=watch.known.written) == watch.known
        if not is_the_same or (is_the_tray and watch.needs_mending()):
            watch.write(replace(record, written=time.time()), save)

    def _load_saved_state(self, saved: SavedState) -> None:
        # Ours may be ahead of the history or behind it. They serve only if that has been deleted or cannot be read.
        saved = replace(saved, machine_cursors={**saved.machine_cursors, **history.cursors()})
        self._engine.post(observations.StateLoaded(**asdict(saved)))

    def _load_last_run(self, record: WatchRecord) -> None:
        gone = [(each, each.process) for each in record.running if each.process and not is_running(each.process)]
        gone_keys = {each.key for each, _ in gone}
        taken = {each.directory for each in record.running if each.key not in gone_keys and each.database}
        dead = [*(each for each, _ in gone), *(each.instance for each in (*record.ended, *record.last_to_go))]
        self._engine.post(
            observations.LastRunLoaded(
                ended=tuple(each.as_ended() for each in record.ended),
                living=tuple(each.as_instance() for each in record.running if each.key not in gone_keys),
                gone=tuple((each.as_instance(), stops.recorded(process)) for each, process in gone),
                final_turns=tuple(
                    final_turns_of(
                        each.as_instance(), Path(each.database), record.written, self._engine.settled(), taken
                    )
                    for each, _ in gone
                    if each.database
                ),
                last_to_go=tuple(each.as_ended() for each in record.last_to_go),
                private={each.key: each.as_internals() for each in dead},
                is_a_new_login=_is_from_an_earlier_login(record),
                was_killed=_was_cut_off(record),
                leftovers=tuple(each.as_leftover() for each in record.leftovers if is_running(each.process)),
            )
        )
        if _was_cut_off(record) and not _is_from_an_earlier_login(record):
            self._engine.report(LAST_TRAY, Problem(TRAY_KILLED, remedy="dismiss"))
        if record.tray and stops.recorded(record.tray):
            self._engine.report(LAST_TRAY, Problem(_UNSAVED, remedy="dismiss"))
            self._engine.post(observations.Reported(history.gap(0, _UNSAVED)))


def _is_from_an_earlier_login(record: WatchRecord) -> bool:
    return 0 < record.written < host.login_began()


def _was_cut_off(record: WatchRecord) -> bool:
    return record.tray is not None and not is_running(record.tray) and not stops.recorded(record.tray)


def forget_the_tray(tray: ProcessId) -> None:
    """Note that a tray was meant to end, so that none tells of it as killed. On Windows, to end one is to kill it."""
    with contextlib.suppress(TrayError, OSError):
        if (record := stored.load_newest(path := paths.state_dir() / WATCH, WatchRecord)) and record.tray == tray:
            stored.save(path, replace(record, tray=None))


def tray_was_killed() -> bool:
    record = stored.load_newest(paths.state_dir() / WATCH, WatchRecord)
    return record is not None and _was_cut_off(record) and not _is_from_an_earlier_login(record)
