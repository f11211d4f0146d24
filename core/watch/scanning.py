"""The one loop that looks at processes and files. While the system says that nothing has changed, it only asks that."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from ..base.problems import Guard
from ..state.messages import observations
from ..state.model import Snapshot
from ..system.host import host
from .engine import Engine
from .monitor import Monitor

# For what no system tells of, such as a change on a network disk.
_SWEEP_SECONDS = 120


class Job(Struct, frozen=True):
    """A task of the scan, run after a change to the snapshot or to one of its files."""

    guard: Guard
    run: Callable[[], bool | None]  # True if it must run in the next round too
    files: Callable[[], Iterable[str]] = tuple


class Scan:
    def __init__(self, engine: Engine, monitor: Monitor, jobs: Sequence[Job], stopped: threading.Event) -> None:
        """Set up the loop. The first job must read the settings: it also runs each second of a long interval."""
        self._engine, self._monitor, self._jobs, self._stopped = engine, monitor, jobs, stopped
        self._changes = host.file_changes()
        self._guard = Guard("Looking for OpenCode", engine.report)
        self._nothing_is_new: Callable[[], bool] | None = None

    def run_a_round_and_wait(self) -> None:
        state, is_settled = self._engine.snapshot, True
        for job in self._jobs:
            has_failed = True
            with job.guard:
                is_settled &= not job.run()
                has_failed = False
            is_settled &= not has_failed
        self._look_for_opencode()
        if not state.scanned:
            self._engine.post(observations.Scanned())
        next_end = self._end_the_mutes_that_are_over()
        self._changes.watch({*self._monitor.files(), *(path for job in self._jobs for path in job.files())})
        self._wait(state, min(next_end - time.time(), _SWEEP_SECONDS) if is_settled else 0)

    def _look_for_opencode(self, files_may_have_changed: bool = True) -> None:
        self._nothing_is_new = None
        with self._guard:
            self._monitor.scan(files_may_have_changed)
            self._nothing_is_new = self._monitor.quick_check()

    def _end_the_mutes_that_are_over(self) -> float:
        """End the mutes that have expired, and return when the next one ends."""
        state = self._engine.snapshot
        mutes = [*state.muted_projects.items(), *([(None, state.muted_until)] if state.muted_until else [])]
        for project, until in mutes:
            if until <= time.time():
                self._engine.post(observations.Muted(None, project))
        return min((until for _, until in mutes), default=float("inf"))

    def _wait(self, state: Snapshot, longest: float) -> None:
        """Wait for a change, or `longest` seconds. On an idle machine this loop is half our cost: each call counts."""
        engine, files_may_have_changed = self._engine, self._changes.may_have_changed
        interval = engine.snapshot.settings.opencode.poll_interval_ms / 1000
        deadline = time.monotonic() + longest
        while True:
            if interval <= 1:
                time.sleep(interval)
            else:
                self._sleep_and_poll_settings()
            if files_may_have_changed() or engine.snapshot is not state or time.monotonic() >= deadline:
                return
            if not (self._nothing_is_new and self._nothing_is_new()):
                self._look_for_opencode(files_may_have_changed=False)

    def _sleep_and_poll_settings(self) -> None:
        began = time.monotonic()
        while (left := began + self._engine.snapshot.settings.opencode.poll_interval_ms / 1000 - time.monotonic()) > 1:
            if self._stopped.wait(1):
                return
            with self._jobs[0].guard:
                self._jobs[0].run()
        time.sleep(max(0, left))
