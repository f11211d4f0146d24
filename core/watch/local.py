"""What is watched of every process of this user, with or without a port."""

import contextlib
import time
from abc import abstractmethod
from pathlib import Path

import psutil

from ..base import markers
from ..opencode import binary, database, titles
from ..opencode.probe import ProbeResult
from ..state.messages import observations
from ..state.model import Generation, Instance, ProcessId
from ..state.model.internals import Origin
from ..state.views import trees_shown_in
from ..system import output_files, tmux
from ..system.host import host
from .databases import Databases
from .engine import Engine
from .logs import Logs
from .watcher import Watcher

_STARTUP_SECONDS = 30
_SUSPENDED_PAUSE, _TYPING_PAUSE, _TITLE_PAUSE = 2.0, 1.0, 7.0
_FINAL_LOG_READ_SECONDS = 0.5
# Its size is told once it has grown or shrunk by these factors, and otherwise this often. An idle one keeps shrinking.
_GROWN, _SHRUNK, _SIZE_SECONDS = 1.02, 0.75, 300
_TYPING_SECONDS = 10  # Linux moves a terminal's time of last input in steps of 8


class LocalWatcher(Watcher):
    def __init__(
        self, process: ProcessId, instance: Instance, origin: Origin, engine: Engine, logs: Logs, databases: Databases
    ) -> None:
        super().__init__(instance, engine, database.path_for(origin.environment))
        self._logs, self._databases = logs, databases
        self._writer = process.pid, origin.environment  # what identifies its lines in the log
        self.origin = origin
        self.memory_kills = host.memory_kills(process.pid)
        self._process, self._gauge = process, host.gauge(process.pid)
        self._may_be_in_tmux = instance.kind == "tui" and not instance.is_confined  # whose socket is its own
        self._title = PaneTitle(instance, origin, engine) if self._may_be_in_tmux else None
        self._version: str | None = None
        self._told_size, self._told_at = 0, 0.0
        age = max(0.0, time.time() - instance.started)
        self._settled_at = time.monotonic() + _STARTUP_SECONDS - age

    def read_final_state(self, was_abrupt: bool) -> None:
        """Read the sessions once more after an exit. The log may lack its last lines, so the record decides."""
        self._read_its_stream_to_the_end()
        if self._title and self._has_sessions_to_choose_from():
            self._title.read()
        if self.sessions.records.generation:
            self._logs.poll(wait=_FINAL_LOG_READ_SECONDS)
            self.sessions.api = None
            self._databases.poll(for_the_exit_of=self.sessions)
            self.sessions.read_after_exit(was_abrupt)

    def stop(self) -> None:
        super().stop()
        self._logs.release(self.sessions)
        self._databases.remove(self.sessions)

    def _catch_up(self) -> None:
        self._databases.track_spending_of(self.sessions)
        if self.sessions.facts.lists_by_folder:
            self._logs.adopt(self.sessions, *self._writer)
        self.sessions.catch_up()
        if not self._stopped.is_set():
            self._databases.add(self.sessions)

    def _follow_by_its_files(self, generation: Generation) -> None:
        """Follow the sessions with no API: by the database, and by the log if its lines can be told from others'."""
        self.sessions.follow(generation, None)
        self._catch_up()
        # In a sandbox, the database of that name may be another.
        self.sessions.sight = self.sessions.sight or ("hidden" if self.instance.is_confined else "database")
        self.sessions.schedule_read()

    def _watch_without_api(self, result: ProbeResult) -> None:
        generation = result.generation
        if result.locked and (generation.terminal_runs_sessions or generation.has_a_service):
            self._follow_by_its_files(generation)
        else:
            self._engine.post(observations.SessionSourceChanged(self._key, "hidden"))

    @abstractmethod
    def _look_for_sessions(self) -> float:
        """Find or check the way to its sessions. Returns the seconds until the next round."""

    def _round(self) -> float:
        is_suspended = self._measure()
        if self._may_be_in_tmux:
            self._may_be_in_tmux = False
            if place := tmux.place_of(self.origin.environment):  # now, since the session may end with the process
                self._engine.post(observations.TmuxPlaceFound(self._key, place))
        if token := self.origin.environment.get(markers.LAUNCH):
            output_files.trim(token)
        if is_suspended:
            self._health.is_suspended()
            return _SUSPENDED_PAUSE
        pause = self._look_for_sessions()
        if self._title and self._has_sessions_to_choose_from():
            return min(pause, _TYPING_PAUSE if self._title.read_if_typed_in() else _TITLE_PAUSE)
        # A 2.x terminal's sessions are the service's, so a second one would not wake us.
        instance = self._engine.snapshot.instances.get(self._key)
        return (
            min(pause, _TITLE_PAUSE) if self._title and instance and instance.generation.terminal_is_client else pause
        )

    def _has_sessions_to_choose_from(self) -> bool:
        state = self._engine.snapshot
        return self._key in state.instances and len(trees_shown_in(state, state.instances[self._key])) > 1

    def _measure(self) -> bool:
        """Report its memory, and return whether it is a terminal that Ctrl+Z has suspended."""
        if self.memory_kills:
            self.memory_kills.sample()
        try:
            size, is_stopped = self._gauge()
        except (psutil.Error, OSError):
            return False
        now = time.monotonic()
        is_news = not _SHRUNK * self._told_size < size < _GROWN * self._told_size or now - self._told_at > _SIZE_SECONDS
        if size and (is_news or self._is_young):  # a zombie has none
            self._told_size, self._told_at = size, now
            self._engine.post(observations.Measured(self._key, size))
        return is_stopped and self.instance.kind == "tui"  # a stopped server has clients, and is only unresponsive

    @property
    def _is_young(self) -> bool:
        return time.monotonic() < self._settled_at

    def _version_of_its_file(self) -> str | None:
        """Its program's version, read once since an upgrade may replace the file under it."""
        if self._version is None and self.instance.kind != "desktop":
            self._version = binary.version_running(self.origin.program, self._process.pid, self.instance.started) or ""
        return self._version or None


class PaneTitle:
    def __init__(self, instance: Instance, origin: Origin, engine: Engine) -> None:
        self._key, self._environment, self._engine = instance.key, origin.environment, engine
        self._tty: Path | None = None
        self._title: str | None = None
        with contextlib.suppress(psutil.Error, OSError):
            if (
                instance.pid
                and "TMUX_PANE" in origin.environment
                and (tty := host.tty_of(psutil.Process(instance.pid)))
            ):
                self._tty = Path(tty)

    def read_if_typed_in(self) -> bool:
        with contextlib.suppress(OSError):
            if self._tty and (self._title is None or time.time() - self._tty.stat().st_atime < _TYPING_SECONDS):
                self.read()
                return True
        return False

    def read(self) -> None:
        named = titles.session_title_in(tmux.pane_title_of(self._environment)) if self._tty else ""
        if named and named != self._title:
            self._engine.post(observations.TitleRead(self._key, named))
        self._title = named or self._title or ""
