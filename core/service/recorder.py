"""Taking what happens to the history, the log, the crash reports, the hook and the saved state."""

import logging
from collections.abc import Sequence

from ..base.settings import Hook
from ..base.threads import Worker
from ..recovery import report
from ..state.model import Ended, Event, Snapshot
from ..state.private import Private
from ..watch.engine import Engine
from . import history, saved_state
from .hook import run_hook
from .saved_state import SavedState

log = logging.getLogger(__name__)


class Recorder:
    """It hears on the engine's thread, and hands each job to a worker."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._history = Worker[Event]("Writing the history", _write, engine.report)
        self._reports = Worker[tuple[Ended, Private]](
            "Writing a crash report", lambda job: report.save(*job), engine.report, report.KEPT
        )
        self._hooks = Worker[tuple[Hook, Event]]("The hook", lambda job: run_hook(*job), engine.report, capacity=500)
        self._saver = Worker[None]("Saving the state", self._save_the_newest, engine.report, capacity=2)
        self._last_saved = SavedState.of(engine.snapshot)
        self._last_ended: Sequence[Ended] = ()

    def __call__(self, state: Snapshot, events: Sequence[Event]) -> None:
        for event in events:
            self._history.submit(event)
            if (hook := self._engine.hook).command:
                self._hooks.submit((hook, event))
        if state.ended is not self._last_ended:
            known = {(each.instance.key, each.time) for each in self._last_ended}
            self._last_ended = state.ended
            for ended in state.ended:
                if (ended.instance.key, ended.time) not in known and ended.deserves_a_report:
                    self._reports.submit((ended, self._engine.private(ended.instance.key)))
        if (current := SavedState.of(state)) != self._last_saved:
            self._last_saved = current
            self._saver.submit(None)

    def finish(self) -> None:
        for worker in (self._history, self._reports, self._saver, self._hooks):
            worker.finish()

    def _save_the_newest(self, _: None) -> None:
        saved_state.save(SavedState.of(self._engine.snapshot))


def _write(event: Event) -> None:
    log.info("%s pid=%s", event.event, event.pid)
    history.append(event)
