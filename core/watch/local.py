"""What is watched of every process of this user, with or without a port."""

import contextlib
import time
from abc import abstractmethod

import psutil

from ..base import markers
from ..opencode import binary
from ..state import observations as seen
from ..state.model import Instance, ProcessId
from ..state.private import Origin
from ..system import output_files, tmux
from ..system.host import host
from .engine import Engine
from .watcher import Watcher

_STARTUP_SECONDS = 30
_SUSPENDED_PAUSE = 2.0


class LocalWatcher(Watcher):
    def __init__(self, process: ProcessId, instance: Instance, origin: Origin, engine: Engine) -> None:
        super().__init__(instance, engine)
        self.origin = origin
        self.memory_kills = host.memory_kills(process.pid)
        self._process, self._handle = process, psutil.Process(process.pid)
        self._may_be_in_tmux = instance.kind == "tui"
        self._version: str | None = None
        age = max(0.0, time.time() - instance.started)
        self._settled_at = time.monotonic() + _STARTUP_SECONDS - age

    @abstractmethod
    def _look_for_sessions(self) -> float:
        """Returns the seconds until the next round."""

    def _round(self) -> float:
        self._measure()
        if self._may_be_in_tmux:
            self._may_be_in_tmux = False
            if place := tmux.place_of(self.origin.environment):  # now, since the session may end with the process
                self._engine.post(seen.TmuxPlaceFound(self._key, place))
        if token := self.origin.environment.get(markers.LAUNCH):
            output_files.trim(token)
        if self._is_suspended():
            self._health.is_suspended()
            return _SUSPENDED_PAUSE
        return self._look_for_sessions()

    def _is_suspended(self) -> bool:
        """By Ctrl+Z. A server that is stopped so has clients who wait for it, and is only unresponsive."""
        with contextlib.suppress(psutil.Error):
            return self.instance.kind == "tui" and self._handle.status() == psutil.STATUS_STOPPED
        return False

    def _measure(self) -> None:
        with contextlib.suppress(psutil.Error):
            if size := host.memory_of(self._handle):  # a zombie has none
                self._engine.post(seen.Measured(self._key, size))
        if self.memory_kills:
            self.memory_kills.sample()

    @property
    def _is_young(self) -> bool:
        return time.monotonic() < self._settled_at

    def _version_of_its_file(self) -> str | None:
        """Read once, since an upgrade may replace the file under it."""
        if self._version is None and self.instance.kind != "desktop":
            self._version = binary.version_running(self.origin.program, self._process.pid, self.instance.started) or ""
        return self._version or None
