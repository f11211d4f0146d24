"""The program that stays on."""

import contextlib
import gc
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ...core.base import logs
from ...core.base.problems import Guard
from ...core.base.threads import Worker, rest_after, start_loop
from ...core.service.resident import ResidentService, claim_only_copy
from ...core.state.model import Event, Snapshot
from ...core.system.host import host
from . import shells
from .actions import Actions
from .menu.build import View, view_of
from .notify import routes
from .notify.notifier import Notifier
from .signals import on_stop_signals


class App:
    def __init__(
        self, with_icon: bool, print_event: Callable[[Event], None] | None, warn: Callable[[str], None]
    ) -> None:
        claim_only_copy()
        logs.start()
        with contextlib.suppress(OSError):
            os.chdir(Path.home())  # so as not to hold a project's folder all day
        service = self._service = ResidentService()
        self._notifier = Notifier(service, self._route)
        self._shell = shells.choose(Actions(service, self._notifier.tell, self.quit), service.report, with_icon)
        self._printer = Worker("Printing an event", print_event, service.report) if print_event else None
        self._warner = Worker("Printing a problem", warn, service.report)
        self._warned: set[str] = set()
        self._changed = threading.Event()
        self._shown: View | None = None
        service.subscribe(self._notifier)
        service.subscribe(self._hear)
        if with_icon:
            start_loop(
                "painter", Guard("Drawing the icon", service.report, blinding=False), self._paint_the_next_change
            )

    def run(self) -> None:
        on_stop_signals(self.quit)
        self._service.start()
        gc.freeze()  # what is loaded by now stays for good, so the collector need not look at it again
        try:
            self._shell.run()
        finally:
            self._notifier.silence()
            self._service.stop()
            if self._printer:
                self._printer.finish()

    def quit(self) -> None:
        self._notifier.silence()
        self._shell.stop()

    def _route(self) -> routes.Route:
        return routes.choose(self._service.snapshot.settings.notifications.backend, self._shell.native_route)

    def _hear(self, state: Snapshot, events: Sequence[Event]) -> None:
        self._changed.set()
        if self._printer:
            for event in events:
                self._printer.submit(event)
        problems = [problem.text for found in state.problems.values() for problem in found]
        for text in problems:
            if text not in self._warned:
                self._warner.submit(text)
        self._warned = set(problems)

    def _paint_the_next_change(self) -> None:
        self._changed.wait()
        self._changed.clear()
        began, state = time.thread_time(), self._service.snapshot
        if state.scanned and (view := view_of(state, host.starts_at_login())) != self._shown:
            self._shell.show(view)
            self._shown = view
        rest_after(time.thread_time() - began)
