"""Keeping the machine awake for as long as the policy calls for it."""

import logging
import math
import threading
import time
from collections.abc import Sequence

from ...base.errors import TrayError
from ...base.problems import Guard, Problem
from ...base.threads import start_thread
from ...state.messages import observations
from ...state.model import Snapshot
from ...state.model.events import Event
from ...system.host import host
from ...system.interface import SleepInhibitor
from ...system.sleep_timer import MaySuspend
from ...watch.engine import Engine
from . import awake_policy

# How often to look at the battery, and at whether the hold still stands.
_CHECK_SECONDS = 10
# With no way to hold, the pauses double. The longest also bounds a far wait, whose timer would stop during sleep.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0
_TIMER = "sleep timer"  # the source of a problem
log = logging.getLogger(__name__)


class AwakeKeeper:
    """An engine subscriber that takes and releases the one hold, on a thread that runs only while one is in sight."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._guard = Guard("Keeping the machine awake", engine.report, blinding=False)
        self._changed, self._stopped = threading.Event(), threading.Event()
        self._lock = threading.Lock()  # for the two below
        self._is_running = False
        self._need = awake_policy.Need()  # that the thread last acted on
        # The rest is the thread's own.
        self._last_needed = -math.inf  # on the monotonic clock; infinite while the need lasts
        self._inhibitor: SleepInhibitor | None = None
        self._told = observations.KeptAwake(False)
        self._logged = ""
        self._problems: tuple[Problem, ...] = ()
        self._retry_seconds = _FIRST_PAUSE_SECONDS

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self._changed.set()

    def __call__(self, state: Snapshot, _events: Sequence[Event]) -> None:
        need = awake_policy.need_of(state, time.time())
        with self._lock:
            if need != self._need:  # so that a busy agent's many changes wake nothing
                self._changed.set()
            if need.is_in_sight and not self._is_running:
                start_thread("awake", self._run)
                self._is_running = True

    def _run(self) -> None:
        while True:
            pause: float | None = _LONGEST_PAUSE_SECONDS
            with self._guard:
                with self._lock:
                    self._changed.clear()
                    need = self._need = awake_policy.need_of(self._engine.snapshot, time.time())
                pause = self._take_or_release(awake_policy.Need() if self._stopped.is_set() else need)
            with self._lock:
                if pause is None and not self._changed.is_set():
                    self._is_running = False
                    return
            self._changed.wait(pause)

    def _take_or_release(self, need: awake_policy.Need) -> float | None:
        """Bring the hold into line with the need. Returns how long that will do, or None for good."""
        self._last_needed = math.inf if need.is_now else min(self._last_needed, time.monotonic())
        if (left := self._last_needed + need.linger_seconds - time.monotonic()) > 0:
            return min(self._hold(), left)
        self._last_needed = -math.inf
        self._release()
        return None if need.begins is None else min(need.begins - time.time(), _LONGEST_PAUSE_SECONDS)

    def _hold(self) -> float:
        if awake_policy.is_low(host.battery_percent(), self._told.battery_is_low):
            self._release(battery_is_low=True)
            return _CHECK_SECONDS
        self._inhibitor = self._inhibitor or host.sleep_inhibitor()
        try:
            method = self._inhibitor.hold()
        except MaySuspend as error:
            self._tell(observations.KeptAwake(False), str(error), Problem(str(error), False, "dismiss", error.gist))
            return _CHECK_SECONDS
        except TrayError as error:  # as on any server, so it is no problem; `doctor` tells of it
            self._tell(observations.KeptAwake(False), str(error))
            pause, self._retry_seconds = self._retry_seconds, min(2 * self._retry_seconds, _LONGEST_PAUSE_SECONDS)
            return pause
        self._tell(observations.KeptAwake(True), f"held through {method}")
        self._retry_seconds = _FIRST_PAUSE_SECONDS
        return _CHECK_SECONDS

    def _release(self, battery_is_low: bool = False) -> None:
        if self._inhibitor:
            self._inhibitor.release()
        self._retry_seconds = _FIRST_PAUSE_SECONDS
        self._tell(observations.KeptAwake(False, battery_is_low), "low battery" if battery_is_low else "released")

    def _tell(self, news: observations.KeptAwake, words: str, *problems: Problem) -> None:
        if words != self._logged:
            self._logged = words
            log.info("keeping awake: %s", words)
        if news != self._told and not self._stopped.is_set():
            self._told = news
            self._engine.post(news)
        if problems != self._problems and not self._stopped.is_set():
            self._problems = problems
            self._engine.report(_TIMER, *problems)
