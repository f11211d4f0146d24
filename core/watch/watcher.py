"""The thread that looks after one instance. Each has its own, so a slow server delays no other."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from ..base.problems import Guard
from ..base.threads import start_thread
from ..opencode.probe import ProbeResult, access_to
from ..opencode.unanswered import PROBE_SECONDS
from ..state import observations as seen
from ..state.model import Instance
from ..state.private import Access, Endpoint
from .engine import Engine
from .follower import Follower
from .health import HealthCheck

_SLEPT_SECONDS = 30


class Watcher(ABC):
    """Other threads use only `start`, `has_caught_up`, `hear_its_last_words` and `stop`."""

    def __init__(self, instance: Instance, engine: Engine) -> None:
        self.instance = instance  # as it was found
        self._key, self._engine = instance.key, engine
        self._health = HealthCheck(instance.key, engine)
        self._followed: tuple[Endpoint, ProbeResult] | None = None
        self._stopped = threading.Event()
        self._follower_lock = threading.Lock()
        self._follower: Follower | None = None

    def start(self) -> None:
        start_thread("watcher", self._run)

    def has_caught_up(self) -> bool:
        with self._follower_lock:
            return not self._follower or self._follower.has_caught_up()

    def hear_its_last_words(self) -> None:
        with self._follower_lock:
            follower = self._follower
        if follower:
            follower.pacer.read_to_the_end()

    def stop(self) -> None:
        with self._follower_lock:
            self._stopped.set()
            if self._follower:
                self._follower.stop()

    @abstractmethod
    def _round(self) -> float:
        """Returns the seconds until the next one."""

    def _run(self) -> None:
        guard = Guard(f"Watching {self.instance.url or f'PID {self.instance.pid}'}", self._engine.report)
        pause, began = 0.0, time.time()
        while not self._stopped.wait(pause):
            earlier, began, pause = began, time.time(), PROBE_SECONDS
            with guard:
                pause = self._round()
                if self._follower:
                    threshold = self._engine.snapshot.settings.sessions.stall_seconds
                    pause = min(pause, threshold / 2)
                    if self._health.is_frozen or began - earlier > _SLEPT_SECONDS:
                        self._follower.silences.forgive()
                    self._follower.silences.check(threshold)
                    if not self._health.is_frozen:
                        self._follower.cross_check.if_it_looks_stuck()
        guard.clear()

    def _answered(self, endpoint: Endpoint, result: ProbeResult, port: int) -> None:
        self._health.answered(endpoint, result, port)
        if (endpoint, result) != self._followed:
            self._followed = endpoint, result
            self._follow(access := access_to(endpoint, result))
            if not access:
                self._engine.post(seen.SightChanged(self._key, "hidden"))

    def _follow(self, access: Access | None) -> None:
        with self._follower_lock:
            if self._follower:
                self._follower.stop()
            self._follower = None
            if self._stopped.is_set():
                return
            self._engine.post(seen.AccessChanged(self._key, access))
            if access:
                self._follower = Follower(self._key, access, self._engine, lambda: self._active_directories(access))

    def _active_directories(self, access: Access) -> Iterable[str]:
        """The folders in which it is safe to ask for sessions. It runs on the stream's thread."""
        return ()
