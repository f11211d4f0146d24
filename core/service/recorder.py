"""Taking what happens to the history, the log, the crash reports, the hook and the saved state."""

import os
import threading
import time
from collections.abc import Sequence

from ..base.problems import Guard
from ..base.settings import Hook
from ..base.threads import Worker, rest_after, start_loop
from ..recovery import report
from ..state.model import Ended, Event, Snapshot
from ..state.private import Private
from ..system.host import host
from ..watch.engine import Engine
from . import history
from .hook import run_hook
from .memory import Memory
from .watch_record import LOGOUT_SECONDS


class Recorder:
    """It hears on the engine's thread, and hands each job to a worker."""

    def __init__(self, engine: Engine, memory: Memory) -> None:
        self._engine, self._memory = engine, memory
        self._history = Worker[Sequence[Event]]("Writing the history", lambda new: history.append(*new), engine.report)
        self._reports = Worker[tuple[Ended, Private]](
            "Writing a crash report", lambda job: report.save(*job), engine.report, report.KEPT
        )
        self._hooks = Worker[tuple[Hook, Event]]("The hook", lambda job: run_hook(*job), engine.report, capacity=500)
        self._changed = threading.Event()
        self._saving = Guard("Saving the state", engine.report, blinding=False)
        self._save_again_in: float | None = None
        self._tray = host.identify(os.getpid())
        start_loop("saver", self._saving, self._save_the_next_change)
        self._last_ended: Sequence[Ended] = ()

    def __call__(self, state: Snapshot, events: Sequence[Event]) -> None:
        if events:
            self._history.submit(events)
        for event in events if self._engine.hook.command else ():
            self._hooks.submit((self._engine.hook, event))
        if state.ended is not self._last_ended:
            known = {(each.instance.key, each.time) for each in self._last_ended}
            self._last_ended = state.ended
            for ended in state.ended:
                if (ended.instance.key, ended.time) not in known and ended.deserves_a_report and not ended.is_recalled:
                    self._reports.submit((ended, self._engine.private(ended.instance.key)))
        self.save_soon()

    def save_soon(self) -> None:
        self._changed.set()

    def save_for_the_last_time(self) -> None:
        """While the instances are still watched."""
        with self._saving:
            self._engine.settled()
            self._memory.write(None, is_final=True)

    def finish(self) -> None:
        for worker in (self._history, self._reports, self._hooks):
            worker.finish()

    def _save_the_next_change(self) -> None:
        self._changed.wait(self._save_again_in)
        self._changed.clear()
        began = time.thread_time()
        self._save_again_in = LOGOUT_SECONDS / 4 if self._memory.write(self._tray) else None
        rest_after(time.thread_time() - began, share=0.005, longest=5)
