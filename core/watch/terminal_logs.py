"""The sessions of 1.x terminal instances that have no port, read from OpenCode's log."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from ..base.files import change_stamp
from ..opencode import logfile
from ..opencode.lines import LineSplitter
from ..opencode.v1 import database
from ..opencode.v1.log_runs import STARTUP_SECONDS, Run, match_runs
from ..state import observations as seen
from ..system.process import handle, is_running
from .dossier import Dossier
from .engine import Engine

LOOK_BACK_BYTES = 8 * 1024 * 1024
_RUNS_KEPT = 300
_MATCH_RETRY_SECONDS = 10


class _Log:
    """One log file, followed by name, so that rotation and truncation only restart the reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: dict[str, Run] = {}
        self.owners: dict[str, Dossier] = {}  # by run
        self.unmatched: list[Dossier] = []
        self.next_match = 0.0
        self._stamp: tuple[int, int, int] | None = None
        self._offset = 0
        self._splitter = LineSplitter(logfile.MAX_LINE_BYTES)

    def read(self) -> Iterator[tuple[str, list[seen.SessionChange]]]:
        stamp = change_stamp(self.path)
        if stamp == self._stamp or stamp is None:
            return
        if not self._stamp or stamp[2] != self._stamp[2] or stamp[1] < self._offset:
            self._offset, self._splitter = 0, LineSplitter(logfile.MAX_LINE_BYTES)
        self._stamp, self.next_match = stamp, 0.0
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            self._offset = file.seek(max(self._offset, stamp[1] - LOOK_BACK_BYTES))
            while self._offset < stamp[1] and (chunk := file.read(logfile.CHUNK_BYTES)):
                self._offset += len(chunk)
                for fields in map(logfile.parse, filter(None, self._splitter.feed(chunk))):
                    if name := fields.get("run"):
                        is_first = name not in self.runs
                        run = self.runs[name] = Run() if is_first else self.runs.pop(name)
                        yield name, run.read(fields, is_first)
                for name in [name for name in self.runs if name not in self.owners][:-_RUNS_KEPT]:
                    del self.runs[name]


class TerminalLogs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._logs: dict[Path, _Log] = {}
        self._lock = threading.Lock()
        self._released: list[str] = []

    def adopt(self, dossier: Dossier) -> None:
        path = logfile.path_for(dossier.environment)
        self._engine.wait_until(lambda state: state.scanned, 5)  # so that its rivals for a run are known
        with self._lock:
            log = self._logs.setdefault(path, _Log(path))
            log.unmatched.append(dossier)
            log.next_match = 0.0
            self._advance(log)
            if any(each is dossier for each in log.unmatched):
                self._engine.post(seen.SightChanged(dossier.instance.key, "hidden"))

    def release(self, key: str) -> None:
        """Takes no lock, since an exit must not wait for a long read."""
        self._released.append(key)

    def poll(self) -> None:
        with self._lock:
            released = {self._released.pop() for _ in range(len(self._released))}
            for log in list(self._logs.values()):
                log.unmatched = [each for each in log.unmatched if each.instance.key not in released]
                log.owners = {run: each for run, each in log.owners.items() if each.instance.key not in released}
                if log.owners or log.unmatched:
                    self._advance(log)
                else:
                    del self._logs[log.path]

    def _advance(self, log: _Log) -> None:
        for name, changes in log.read():
            if changes and name in log.owners:
                self._post(log.owners[name], changes)
        if log.unmatched and time.monotonic() >= log.next_match:
            log.next_match = time.monotonic() + _MATCH_RETRY_SECONDS
            self._match(log)
        for name, dossier in log.owners.items():
            run = log.runs[name]
            if changes := run.apply(list(_unlogged_answers(run, dossier))):
                self._post(dossier, changes)

    def _match(self, log: _Log) -> None:
        log.unmatched = [each for each in log.unmatched if is_running(each.instance.process)]
        waiting = {each.instance.key: each for each in log.unmatched}
        exact = {key: logfile.run_of_process(each.instance.pid or 0, log.path) for key, each in waiting.items()}
        pairs = {key: name for key, name in exact.items() if name and name not in log.owners}
        owned = {each.instance.key for each in log.owners.values()}
        # Every process that could have written a run has a claim on it, whether or not we follow that one.
        claimants = {
            each.key: (each.directory, each.started)
            for each in self._engine.settled().instances.values()
            if each.kind in ("tui", "run")
            and each.key not in (*owned, *pairs)
            and not (each.version or "").startswith("2.")
        }
        free = {name: run for name, run in log.runs.items() if name not in (*log.owners, *pairs.values())}
        for key, name in match_runs(claimants, free).items():
            # Where the OS can tell, a young process that has no line of its own has simply not written one yet.
            if key in waiting and not (psutil.LINUX and time.time() - claimants[key][1] < STARTUP_SECONDS):
                pairs[key] = name
        for key, name in pairs.items():
            dossier = log.owners[name] = waiting.pop(key)
            dossier.log_run = name
            self._engine.post(seen.SightChanged(key, "log"))
            self._post(dossier, log.runs.setdefault(name, Run()).summary())
        log.unmatched = list(waiting.values())

    def _post(self, dossier: Dossier, changes: list[seen.SessionChange]) -> None:
        if dossier.api:  # the plugin has taken over
            return
        path = database.path_for(dossier.environment)
        sessions = dict.fromkeys(each.session for each in changes if not isinstance(each, seen.Answered))
        described = [seen.Described(each, info) for each in sessions if (info := database.describe(path, each))]
        self._engine.post(seen.SessionsChanged(dossier.instance.key, (*changes, *described)))


def _unlogged_answers(run: Run, dossier: Dossier) -> Iterator[seen.SessionChange]:
    """A rejection is never logged, and an approval only once the tool has finished."""
    for session in run.sessions.values():
        if not session.requests:
            continue
        if database.last_reply_is_complete(database.path_for(dossier.environment), session.id):
            yield seen.TurnEnded(session.id, aborted=True)
        elif len(session.requests) == 1 and _is_running_it(dossier, session.requests[0].text, run.asked_at):
            yield seen.Answered(session.id, session.requests[0].id)


def _is_running_it(dossier: Dossier, command: str, since: float) -> bool:
    first_part = command.partition(" ; ")[0]
    for descendant in dossier.descendants:
        with contextlib.suppress(psutil.Error):
            process = handle(descendant)
            if process.create_time() > since - 1 and first_part in " ".join(process.cmdline()):
                return True
    return False
