"""Taking what happens to the history, the log, the crash reports, the hook and the saved state."""

import os
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...base.backlog import Backlog
from ...base.problems import Guard
from ...base.remarks import remark
from ...base.threads import rest_after, start_loop, start_thread
from ...state.messages import observations
from ...state.model import Ended, Snapshot
from ...state.model.events import Event
from ...system.host import host
from ...watch.engine import Engine
from . import history
from .crash_reports import CrashReports
from .hook import Hooks
from .state_store import StateStore
from .watch_record import LOGOUT_SECONDS

if TYPE_CHECKING:
    from .far_history import FarHistory

_UNWRITTEN_EVENTS = 5000  # about as many as the history holds
_SHUTDOWN_SECONDS = 5


class Recorder:
    """The subscriber that records changes. It runs on the engine's thread, so it hands each job to a worker."""

    def __init__(self, engine: Engine, memory: StateStore) -> None:
        self._engine, self._memory = engine, memory
        writing = Guard("Writing the history", engine.report, blinding=False)
        self._history = Backlog[Event](
            writing, lambda events: history.append(*events), _UNWRITTEN_EVENTS, history.AT_ONCE, history.gap_up_to
        )
        self._far_histories: dict[str, FarHistory] = {}
        self._reports = CrashReports(engine.report)
        self._hooks = Hooks(engine.report, lambda gap: engine.post(observations.Reported(gap)))
        self._changed, self._has_told = threading.Event(), threading.Event()
        self._saving = Guard("Saving the state", engine.report, blinding=False)
        self._save_again_in: float | None = None
        self._tray = host.identify(os.getpid())
        start_loop("saver", self._saving, self._save_the_next_change)
        self._last_ended: Sequence[Ended] = ()

    def __call__(self, _everywhere: Snapshot, events: Sequence[Event]) -> None:
        state = self._engine.snapshot  # another machine keeps its own crash reports
        if own := [each for each in events if not each.machine]:
            self._history.submit(*own)
            self._has_told.set()
        for name in {*state.machines, *(each.machine for each in events if each.machine)}:
            self._history_of(name).submit(events, state.machine_cursors.get(name, ""))
        for event in events if self._engine.hook.command else ():
            self._hooks.submit(self._engine.hook, event)
        if state.ended is not self._last_ended:
            known = {(each.instance.key, each.time) for each in self._last_ended}
            self._last_ended = state.ended
            for ended in state.ended:
                if (ended.instance.key, ended.time) not in known and ended.deserves_a_report and not ended.is_recalled:
                    self._reports.submit(ended, self._engine.internals(ended.instance.key))
        self.save_soon()

    def _history_of(self, machine: str) -> "FarHistory":
        if machine not in self._far_histories:
            from .far_history import FarHistory  # most trays never have one

            self._far_histories[machine] = FarHistory(machine, self._engine.report)
        return self._far_histories[machine]

    def save_soon(self) -> None:
        self._changed.set()

    def save_now(self) -> None:
        with self._saving:
            self._memory.write(self._tray)
        self.save_soon()  # which tries again, if that has failed

    def save_for_the_last_time(self) -> None:
        """Save the state on quitting. Call it while the instances are still watched."""
        with self._saving:
            self._engine.settled()
            self._memory.write(self._tray, is_final=True)

    def finish(self) -> None:
        gaps, events = self._hooks.finish(), self._history.finish()

        def hand_over_what_is_left() -> None:
            history.append_or_put_aside([*events, *gaps])
            for far in list(self._far_histories.values()):
                far.finish()
            self._reports.finish()
            for gap in gaps:
                remark(gap.text)

        # On a thread, since the disk or the reader may have stalled.
        start_thread("farewell", hand_over_what_is_left).join(_SHUTDOWN_SECONDS)

    def _save_the_next_change(self) -> None:
        self._changed.wait(self._save_again_in)
        self._changed.clear()
        self._has_told.clear()
        began = time.thread_time()
        self._save_again_in = LOGOUT_SECONDS / 4 if self._memory.write(self._tray) else None
        cpu_seconds = time.thread_time() - began
        rest_after(cpu_seconds, share=0.05)
        # An event cuts the longer rest short, or a tray that is killed now would have the next one tell of it again.
        self._has_told.wait(min(cpu_seconds / 0.0003, 5))
