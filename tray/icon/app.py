"""The program that stays on."""

import contextlib
import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ...core.base import logs
from ...core.base.problems import Guard
from ...core.base.threads import Worker, start_thread
from ...core.service.assembly import Resident
from ...core.service.control_server import claim_only_copy
from ...core.state.model import Event, Snapshot
from ...core.system import autostart
from . import shells
from .actions import Actions
from .menu.build import view_of
from .notify import routes
from .notify.notifier import Notifier

# After a repaint, rest for this many times its cost, so that a flood of changes stays cheap.
_REST_FACTOR, _SHORTEST_REST, _LONGEST_REST = 50, 0.05, 2.0


class App:
    def __init__(
        self, with_icon: bool, print_event: Callable[[Event], None] | None, warn: Callable[[str], None]
    ) -> None:
        claim_only_copy()
        logs.start()
        with contextlib.suppress(OSError):
            os.chdir(Path.home())  # so as not to hold a project's folder all day
        self._service = Resident()
        engine = self._engine = self._service.engine
        self._notifier = Notifier(engine, self._route)
        self._shell = shells.choose(Actions(engine, self._service.commands, self._notifier.tell, self.quit), with_icon)
        self._printer = Worker("Printing an event", print_event, engine.report) if print_event else None
        self._warner = Worker("Printing a problem", warn, engine.report)
        self._warned: set[str] = set()
        self._changed = threading.Event()
        engine.subscribe(self._notifier)
        engine.subscribe(self._hear)
        if with_icon:
            start_thread("painter", self._paint)

    def run(self) -> None:
        _on_stop_signals(self.quit)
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
        return routes.choose(self._engine.snapshot.settings.notifications.backend, self._shell.native_route)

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

    def _paint(self) -> None:
        guard, shown = Guard("Drawing the icon", self._engine.report, blinding=False), None
        while self._changed.wait():
            self._changed.clear()
            began, state = time.thread_time(), self._engine.snapshot
            with guard:
                if state.scanned and (view := view_of(state, autostart.is_on())) != shown:
                    self._shell.show(view)
                    shown = view
            time.sleep(min(max(_SHORTEST_REST, _REST_FACTOR * (time.thread_time() - began)), _LONGEST_REST))


def _on_stop_signals(stop: Callable[[], None]) -> None:
    """Python runs a handler only when the main thread runs Python, which a toolkit's loop may never do."""
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.fileno())
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        # One that is ignored, as under nohup, stays so.
        if hasattr(signal, name) and not (
            name == "SIGHUP" and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN
        ):
            signal.signal(getattr(signal, name), lambda *_: None)

    def wait() -> None:
        with reading, writing:
            reading.recv(1)
            stop()
            threading.Event().wait()  # a second signal still needs somewhere to write

    start_thread("signals", wait)
