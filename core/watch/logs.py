"""Following 1.x's log, which says which process runs a session, and what waits in one that has no API."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from ..opencode import logfile
from ..opencode.hints import Hint
from ..opencode.logfile import STARTUP_SECONDS
from ..opencode.record.live import LoggedAsk
from ..opencode.record.reading import SESSIONS_READ_LATE
from ..opencode.v1.log_runs import Run, match_runs
from ..opencode.v1.log_tail import LogTail
from ..state.messages import observations
from ..system.host import host
from .engine import Engine
from .sessions import Sessions

_MATCH_RETRY_SECONDS = 10


class _Writer(Struct, frozen=True):
    sessions: Sessions
    pid: int


class _Log:
    """One log file, and the processes that write to it."""

    def __init__(self, path: Path) -> None:
        self.tail = LogTail(path)
        self.owners: dict[str, _Writer] = {}  # by run
        self.unmatched: dict[str, _Writer] = {}  # by key
        self.next_match = 0.0


class Logs:
    """Follows each log file, and passes its lines to the instance that wrote them. Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._logs: dict[Path, _Log] = {}
        self._released: queue.SimpleQueue[Sessions] = queue.SimpleQueue()

    def adopt(self, sessions: Sessions, pid: int, environment: Mapping[str, str]) -> None:
        """Follow the log for an instance. Call it again to look for its run once more."""
        path, key = logfile.path_written_by(pid, environment), sessions.instance.key
        self._engine.wait_until(lambda state: state.scanned, 5)  # so that its rivals for a run are known
        with self._lock:
            if any(_Writer(sessions, pid) in log.owners.values() for log in self._logs.values()):
                return
            self._drop(sessions)
            log = self._logs.setdefault(path, _Log(path))
            log.unmatched[key], log.next_match = _Writer(sessions, pid), 0.0
            self._advance(log)

    def release(self, sessions: Sessions) -> None:
        """Stop following the log for an instance. This is queued, since an exit must not wait for a long read."""
        self._released.put(sessions)

    def files(self) -> list[str]:
        with self._lock:
            return list(map(str, self._logs))

    def needs_polling(self) -> bool:
        """Whether there may be news that no change of its files tells of."""
        with self._lock:
            return any(log.tail.follows_an_earlier_file for log in self._logs.values())

    def poll(self, wait: float = -1) -> None:
        if not self._lock.acquire(timeout=wait):
            return
        try:
            while not self._released.empty():
                self._drop(self._released.get())
            for path in [path for path, log in self._logs.items() if not (log.owners or log.unmatched)]:
                self._logs.pop(path).tail.close()
            for log in self._logs.values():
                self._advance(log)
        finally:
            self._lock.release()

    def _drop(self, sessions: Sessions) -> None:
        for log in self._logs.values():
            log.unmatched = {key: each for key, each in log.unmatched.items() if each.sessions is not sessions}
            log.owners = {run: each for run, each in log.owners.items() if each.sessions is not sessions}

    def _advance(self, log: _Log) -> None:
        losses, told = log.tail.losses, dict[str, list[Hint | LoggedAsk]]()
        for name, news in log.tail.read(keep=log.owners):
            log.next_match = log.next_match if name in log.owners else 0.0
            if news and name in log.owners:
                told.setdefault(name, []).append(news)
        has_lost_lines = log.tail.losses != losses
        for name, writer in log.owners.items():
            if has_lost_lines:
                writer.sessions.facts.log_is_whole_since = time.time()
            if name in told or has_lost_lines:
                _pass_on(told.get(name, ()), writer.sessions, in_doubt=has_lost_lines)
        if log.unmatched and time.monotonic() >= log.next_match:
            log.next_match = time.monotonic() + _MATCH_RETRY_SECONDS
            self._match(log)

    def _match(self, log: _Log) -> None:
        exact = {
            key: logfile.run_of_process(each.pid, log.tail.path) or self._engine.internals(key).log_run
            for key, each in log.unmatched.items()
        }
        pairs = {key: name for key, name in exact.items() if name and name not in log.owners}
        pairs.update(self._matched_by_time(log, pairs))
        for key, name in pairs.items():
            sessions = log.owners.setdefault(name, log.unmatched.pop(key)).sessions
            self._engine.post(observations.LogRunFound(key, name))
            run = log.tail.runs[name] = Run()
            lines = logfile.lines_of(log.tail.path, name, sessions.started)
            is_whole = logfile.is_a_start(first := next(lines, b""), sessions.started)
            sessions.facts.log_is_whole_since = 0.0 if is_whole else time.time()
            _pass_on(filter(None, (run.read(line) for part in ([first], lines) for line in part)), sessions)
            sessions.sight = "log"

    def _matched_by_time(self, log: _Log, exact: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        paired = {*exact, *(each.sessions.instance.key for each in log.owners.values())}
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


def _pass_on(news: Iterable[Hint | LoggedAsk], sessions: Sessions, in_doubt: bool = True) -> None:
    """Hand an instance its lines. `in_doubt` is for a log that was just found, or has lost some."""
    changed: dict[str, None] = {}
    active, adds_to_the_stream = sessions.active(), in_doubt or not sessions.api
    for each in news:
        if isinstance(each, LoggedAsk):
            sessions.facts.add_logged_ask(each)
            adds_to_the_stream = True
        elif each.kind != "retries" or not sessions.api:  # whose own word says until when
            sessions.facts.hear(each)
            adds_to_the_stream |= each.kind != "runs" or each.session not in active
            changed.pop(each.session, None)
            changed.update([(each.session, None)] if each.session else dict.fromkeys(list(sessions.records.read)))
    if adds_to_the_stream:  # most lines only say that a turn has taken another step
        sessions.schedule_read([*list(changed)[-SESSIONS_READ_LATE:], *active])
