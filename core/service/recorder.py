"""Taking what happens to the history, the log, the crash reports, the hook and the memory file."""

import logging
from collections.abc import Sequence

from ..base.settings import Hook
from ..base.threads import Worker
from ..recovery import report
from ..state.model import Ended, Event, Snapshot
from ..watch.engine import Engine
from ..watch.monitor import Monitor
from . import history, saved_state
from .hook import run_hook

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        problems = engine.report
        self._monitor = monitor
        self._history = Worker[Event]("Writing the history", self._write, problems)
        self._reports = Worker[Ended]("Writing a crash report", self._report, problems, capacity=report.KEPT)
        self._hook = Worker[tuple[Hook, Event]]("The hook", lambda job: run_hook(*job), problems, capacity=500)
        self._memory = Worker[None]("Saving the state", self._remember, problems, capacity=2)
        self._remembered = saved_state.SavedState.of(engine.snapshot)
        self._last_ended: Sequence[Ended] = ()

    def __call__(self, state: Snapshot, events: Sequence[Event]) -> None:
        for event in events:
            self._history.submit(event)
            if state.settings.hook.command:
                self._hook.submit((state.settings.hook, event))
        if state.ended is not self._last_ended:
            known = {(each.instance.key, each.time) for each in self._last_ended}
            self._last_ended = state.ended
            for ended in state.ended:
                if (ended.instance.key, ended.time) not in known and ended.deserves_a_report:
                    self._reports.submit(ended)
        if (current := saved_state.SavedState.of(state)) != self._remembered:
            self._remembered = current
            self._memory.submit(None)

    def finish(self) -> None:
        for worker in (self._history, self._reports, self._memory, self._hook):
            worker.finish()

    def _write(self, event: Event) -> None:
        log.info("%s pid=%s", event.event, event.pid)
        history.append(event)

    def _report(self, ended: Ended) -> None:
        report.save(ended, self._monitor.dossier(ended.instance.key))

    def _remember(self, _: None) -> None:
        saved_state.keep(self._remembered)
