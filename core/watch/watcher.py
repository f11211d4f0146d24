"""The thread that looks after one instance. Each has its own, so a slow server delays no other."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from ..base.problems import Guard
from ..base.threads import start_thread
from ..opencode.api import Api
from ..opencode.http import Endpoint
from ..opencode.probe import Reading, api_for, probe
from ..opencode.unanswered import PROBE_SECONDS, RETRY_SECONDS, Unanswered
from ..state import observations as seen
from .dossier import Dossier
from .engine import Engine
from .follower import Follower

_SLEPT_SECONDS = 30


class Watcher(ABC):
    def __init__(self, dossier: Dossier, engine: Engine) -> None:
        self.dossier = dossier
        self._key, self._engine = dossier.instance.key, engine
        self._unanswered = Unanswered()
        self._reading: Reading | None = None
        self._follower: Follower | None = None
        self._last_probe: seen.Probed | None = None
        self._stopped = threading.Event()

    def start(self) -> None:
        start_thread("watcher", self._run)

    def stop(self) -> None:
        self._stopped.set()
        if follower := self._follower:
            follower.stop()

    @abstractmethod
    def _round(self) -> float:
        """Returns the seconds until the next one."""

    def _active_directories(self) -> Iterable[str]:
        return ()

    def _run(self) -> None:
        instance = self.dossier.instance
        guard = Guard(f"Watching {instance.url or f'PID {instance.pid}'}", self._engine.report)
        pause, began = 0.0, time.time()
        while not self._stopped.wait(pause):
            earlier, began, pause = began, time.time(), PROBE_SECONDS
            with guard:
                pause = self._round()
                if follower := self._follower:
                    threshold = self._engine.snapshot.settings.sessions.stall_seconds
                    pause = min(pause, threshold / 2)
                    if self._unanswered.is_waiting or began - earlier > _SLEPT_SECONDS:
                        follower.forgive_silence()
                    follower.check_for_stalls(threshold)
        guard.clear()
        self._follow(None)

    @property
    def _health_timeout(self) -> float:
        return self._engine.snapshot.settings.opencode.health_timeout_ms / 1000

    def _probe(self, endpoint: Endpoint, timeout: float) -> Reading:
        return probe(endpoint, timeout, self._reading.line if self._reading else 1)

    def _check(self, endpoint: Endpoint) -> Reading | None:
        return self._unanswered.ask(lambda wait: self._probe(endpoint, wait), self._health_timeout)

    def _answered(self, endpoint: Endpoint, reading: Reading, port: int | None) -> float:
        self._report(
            seen.Probed(self._key, "locked" if reading.locked else "healthy", endpoint.url, port, reading.version)
        )
        if reading != self._reading:
            self._reading = reading
            self._follow(api_for(endpoint, reading))
            if not self._follower:
                self._engine.post(seen.SightChanged(self._key, "hidden"))
        return PROBE_SECONDS

    def _went_unanswered(self) -> float:
        if self._unanswered.is_too_long:
            self._report(seen.Probed(self._key, "unresponsive"))
        return RETRY_SECONDS

    def _report(self, probed: seen.Probed) -> None:
        if probed != self._last_probe:
            self._last_probe = probed
            self._engine.post(probed)

    def _follow(self, api: Api | None) -> None:
        if self._follower:
            self._follower.stop()
        self.dossier.api = api
        self._follower = Follower(self._key, api, self._engine, self._active_directories) if api else None
