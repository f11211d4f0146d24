"""The sessions of 1.x terminal instances that have no port, read from OpenCode's log."""

import queue
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ..opencode import logfile
from ..opencode.logfile import STARTUP_SECONDS
from ..opencode.v1 import database
from ..opencode.v1.checked_runs import corrections, unlogged_subagents
from ..opencode.v1.log_runs import Run, match_runs
from ..opencode.v1.log_tail import LogTail
from ..opencode.v1.stored_turns import StoredTurn
from ..state import observations as seen
from ..state.model import Instance
from ..system.host import host
from ..system.process import is_running
from .engine import Engine
from .held_ends import HeldEnds
from .unseen_turns import UnseenTurns

_MATCH_RETRY_SECONDS = 10
_IDLE_SESSIONS_READ = 3
# A terminal that is told to stop aborts its turns first. Its exit must find them running.
_SHUTDOWN_SECONDS = 0.7


class _Terminal(Struct, frozen=True):
    instance: Instance
    database: Path
    aborts: HeldEnds
    turns: dict[str, StoredTurn] = {}  # of the sessions that are in one


class _Log:
    """One log file, and the terminals that write to it."""

    def __init__(self, path: Path) -> None:
        self.tail = LogTail(path)
        self.owners: dict[str, _Terminal] = {}  # by run
        self.unmatched: dict[str, _Terminal] = {}  # by key
        self.next_match = 0.0

    @property
    def is_at_rest(self) -> bool:
        """A turn is followed in the database too."""
        runs = [run for name, run in self.tail.runs.items() if name in self.owners]
        in_a_turn = any(run.asks or any(each.is_active for each in run.sessions.values()) for run in runs)
        return not (in_a_turn or self.unmatched or self.tail.follows_an_earlier_file)


class TerminalLogs:
    """Any thread may use it."""

    def __init__(self, engine: Engine, unseen_turns: UnseenTurns) -> None:
        self._engine, self._unseen_turns = engine, unseen_turns
        self._lock = threading.Lock()
        self._logs: dict[Path, _Log] = {}
        self._released: queue.SimpleQueue[str] = queue.SimpleQueue()

    def adopt(self, instance: Instance, environment: Mapping[str, str]) -> None:
        path = logfile.path_written_by(instance.pid or 0, environment)
        aborts = HeldEnds(lambda end: self._engine.post(seen.SessionsChanged(instance.key, tuple(end))))
        self._engine.wait_until(lambda state: state.scanned, 5)  # so that its rivals for a run are known
        with self._lock:
            self._drop_the_released()
            log = self._logs.setdefault(path, _Log(path))
            log.unmatched[instance.key] = _Terminal(instance, database.path_for(environment), aborts)
            log.next_match = 0.0
            self._advance(log)
            runs = (log.tail.runs[name] for name, each in log.owners.items() if each.instance.key == instance.key)
            if not any(run.began for run in runs):
                self._unseen_turns.log_is_cut(instance.key, database.path_for(environment))
            if instance.key in log.unmatched:
                self._engine.post(seen.SightChanged(instance.key, "hidden"))

    def release(self, key: str) -> None:
        """Through a queue, since an exit must not wait for a long read."""
        self._released.put(key)

    def files(self) -> list[str]:
        with self._lock:
            return list(map(str, self._logs))

    def needs_polling(self) -> bool:
        """Whether there may be news that no change of its files tells of."""
        with self._lock:
            return not all(log.is_at_rest for log in self._logs.values())

    def poll(self) -> None:
        with self._lock:
            self._drop_the_released()
            for path in [path for path, log in self._logs.items() if not (log.owners or log.unmatched)]:
                self._logs.pop(path).tail.close()
            for log in self._logs.values():
                self._advance(log)

    def _drop_the_released(self) -> None:
        while not self._released.empty():
            key = self._released.get()
            for log in self._logs.values():
                log.unmatched.pop(key, None)
                log.owners = {run: each for run, each in log.owners.items() if each.instance.key != key}

    def _advance(self, log: _Log) -> None:
        losses = log.tail.losses
        for name, changes in log.tail.read(keep=log.owners):
            log.next_match = 0.0
            if changes and name in log.owners:
                self._post(log.owners[name], changes)
        if log.unmatched and time.monotonic() >= log.next_match:
            log.next_match = time.monotonic() + _MATCH_RETRY_SECONDS
            self._match(log)
        for name, terminal in log.owners.items():
            if log.tail.losses != losses:
                self._unseen_turns.log_is_cut(terminal.instance.key, terminal.database)
            progress = [change for turn in terminal.turns.values() for change in turn.news()]
            if progress:
                self._post(terminal, progress)
            if changes := _checked(log.tail.runs[name], terminal):
                self._post(terminal, changes)

    def _match(self, log: _Log) -> None:
        log.unmatched = {key: each for key, each in log.unmatched.items() if is_running(each.instance.process)}
        exact = {
            key: logfile.run_of_process(each.instance.pid or 0, log.tail.path) for key, each in log.unmatched.items()
        }
        pairs = {key: name for key, name in exact.items() if name and name not in log.owners}
        pairs.update(self._matched_by_time(log, pairs))
        for key, name in pairs.items():
            terminal = log.owners[name] = log.unmatched.pop(key)
            self._engine.post(seen.LogRunFound(key, name))
            run = log.tail.runs.setdefault(name, Run())
            _checked(run, terminal)  # first, since what ended long ago is no news
            known = self._engine.settled().instances.get(key)
            earlier = list(known.sessions.values()) if known else []
            cut_short = (each.id for each in earlier if each.is_active and each.id in run.sessions)
            terminal.turns.update({each: StoredTurn(terminal.database, each) for each in cut_short})
            self._post(terminal, list(run.ends_of(earlier)), is_live=False)
            self._post(terminal, run.summary(), is_live=False, complete=True)
            self._post(terminal, list(_last_words(run, terminal)))
            self._post(terminal, list(_failures_since(self._engine.snapshot.watched_until, run, terminal)))
            self._engine.post(seen.SightChanged(key, "log"))

    def _matched_by_time(self, log: _Log, exact: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        paired = {*exact, *(each.instance.key for each in log.owners.values())}
        # Every process that could have written a run has a claim on it, whether or not we follow that one.
        claimants = {
            each.key: (each.directory, each.started)
            for each in self._engine.settled().instances.values()
            if each.kind in ("tui", "run") and each.key not in paired and not each.generation.terminal_is_client
        }
        free = {name: run for name, run in log.tail.runs.items() if name not in (*log.owners, *exact.values())}
        for key, name in match_runs(claimants, free).items():
            # Where the OS can tell, a young process that has no line of its own has simply not written one yet.
            is_young = time.time() - claimants[key][1] < STARTUP_SECONDS
            if key in log.unmatched and not (host.shows_write_positions and is_young):
                yield key, name

    def _post(
        self, terminal: _Terminal, changes: list[seen.SessionChange], is_live: bool = True, complete: bool = False
    ) -> None:
        key = terminal.instance.key
        if self._engine.private(key).access:  # the plugin has taken over
            return
        changes = list(_with_progress(changes, terminal))
        changes = list(_with_aborts_held(changes, terminal.aborts)) if is_live else changes
        about_its_state = (
            each for each in changes if not isinstance(each, seen.Answered | seen.Deleted | seen.Progress)
        )
        sessions = dict.fromkeys(each.session for each in about_its_state)
        described = [
            seen.Described(each, info) for each in sessions if (info := database.describe(terminal.database, each))
        ]
        self._engine.post(seen.SessionsChanged(key, (*changes, *described), complete))


def _with_progress(changes: Sequence[seen.SessionChange], terminal: _Terminal) -> Iterator[seen.SessionChange]:
    for change in changes:
        session = change.session
        if isinstance(change, seen.TurnEnded | seen.Deleted) and (turn := terminal.turns.pop(session, None)):
            yield from turn.news(is_over=True)
        yield change
        if isinstance(change, seen.TurnStarted) and session not in terminal.turns:
            terminal.turns[session] = StoredTurn(terminal.database, session)
            yield from terminal.turns[session].news()


def _with_aborts_held(changes: Sequence[seen.SessionChange], held: HeldEnds) -> Iterator[seen.SessionChange]:
    for change in changes:
        if isinstance(change, seen.TurnStarted | seen.Asked):
            yield from held.take(change.session)
        if isinstance(change, seen.TurnEnded) and change.aborted:
            held.hold(change.session, [change], _SHUTDOWN_SECONDS)
        elif not (isinstance(change, seen.TurnEnded) and change.session in held):
            yield change


def _last_words(run: Run, terminal: _Terminal) -> Iterator[seen.SessionChange]:
    idle = [each.id for each in run.sessions.values() if not each.is_active and not each.info.parent]
    for session in idle[-_IDLE_SESSIONS_READ:]:
        yield from StoredTurn(terminal.database, session).news(is_over=True)


def _failures_since(moment: float | None, run: Run, terminal: _Terminal) -> Iterator[seen.Errored]:
    for session in run.sessions.values():
        if moment and session.activity == "failed" and not session.info.parent:
            reply = database.last_reply(terminal.database, session.id)
            if reply and (reply.completed or 0) > moment:
                yield seen.Errored(session.id, session.trouble)


def _checked(run: Run, terminal: _Terminal) -> list[seen.SessionChange]:
    """An idle terminal costs no query."""
    active = (session.id for session in run.sessions.values() if session.is_active)
    replies = {session: database.last_reply(terminal.database, session) for session in active}
    if subagents := unlogged_subagents(run, replies):
        return [*run.apply(subagents), *_checked(run, terminal)]
    return (
        run.apply(corrections(run, replies, time.time(), terminal.instance.allows_by_itself))
        if replies or run.asks
        else []
    )
