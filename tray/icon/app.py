"""The tray process: wires the service to the icon and the notifier, and runs until Quit or a stop signal."""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ...core.base import logs, markers
from ...core.base.problems import Guard
from ...core.base.threads import Worker, rest_after, start_loop, start_thread
from ...core.service.app import installed
from ...core.service.app.resident import UPGRADED, ResidentService, take_tray_lock
from ...core.service.client import claim_the_first_launch
from ...core.state import views
from ...core.state.model import LOCAL, Snapshot
from ...core.state.model.events import Event
from ...core.system.host import host
from ..menu import clicks
from ..menu.build import View, view_of
from ..menu.rows import Installed
from ..notices.notifier import Notifier
from ..notices.route import Route
from ..phone.switch import FAREWELL_SECONDS, PhoneSwitch
from . import shells
from .actions import Actions
from .notify import routes
from .notify.links import Links

_REFRESH_SECONDS = 20
_SHARE_FOR_PROGRESS = 0.0003  # of a core, for showing the steps of turns


class App:
    def __init__(
        self, with_icon: bool, print_event: Callable[[Event], None] | None, warn: Callable[[str], None]
    ) -> None:
        take_tray_lock()
        host.keep_our_memory_small()
        self._is_first_launch = with_icon and claim_the_first_launch()
        logs.start()
        if not any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
            os.environ[markers.FROM_THE_DESKTOP] = "1"
        with contextlib.suppress(OSError):
            os.chdir(Path.home())  # so as not to hold a project's folder all day
        service = self._service = ResidentService(give_way=self.quit)
        self._notifier = Notifier(service, service, self._route)
        self._changed, self._is_pressing = threading.Event(), threading.Event()
        self._outline: object = None
        self._act, self._links = (
            Actions(service, self._notifier.tell, self.quit, self._view, self._repaint),
            Links(),
        )
        wiring = shells.Wiring(
            act=self._act,
            report=service.report,
            links=self._links,
            try_notifications_again=self._notifier.try_again,
            clean_up=self._clean_up,
            act_for_a_notification=self._act.from_a_notification,
            repaint=self._repaint,
        )
        self._shell = shells.choose(wiring, with_icon)
        service.set_link_handler(self._follow_link)
        if with_icon:
            service.present_with(lambda outcome: self._act(clicks.Present(outcome)))
        self._printer = Worker("Printing an event", print_event, service.report) if print_event else None
        self._warner = Worker("Printing a problem", warn, service.report)
        self._warned: set[str] = set()
        self._has_desktop = False
        self._shown: View | None = None
        self._phone = PhoneSwitch(service)
        service.subscribe(self._notifier)
        service.subscribe(self._on_change)
        service.subscribe(self._phone)
        if with_icon:
            start_thread("desktop", self._look_for_desktop)
            start_loop(
                "painter", Guard("Drawing the icon", service.report, blinding=False), self._paint_the_next_change
            )

    def run(self) -> None:
        _on_stop_signals(self.quit)
        self._service.start()
        gc.freeze()  # what is loaded by now stays for good, so the collector need not look at it again
        gc.set_threshold(5000)  # and little of what comes later is in a cycle
        if self._is_first_launch:
            self._act.welcome()
        try:
            self._shell.run()
        finally:
            self._clean_up()

    def quit(self) -> None:
        self._notifier.silence()
        self._shell.stop()

    def _clean_up(self) -> None:
        self._notifier.silence()
        self._phone.stop()
        deadline = time.monotonic() + FAREWELL_SECONDS
        self._service.stop()
        self._notifier.finish()
        self._phone.wait_until_stopped(deadline - time.monotonic())
        if self._printer:
            self._printer.finish()

    def _follow_link(self, link: str) -> bool:
        action = self._links.redeem(link)
        self._act.from_a_notification(action or clicks.Outdated())
        return action is not None

    def _route(self) -> Route:
        return routes.choose(self._service.snapshot.settings.notifications.backend, self._shell.native_routes)

    def _repaint(self) -> None:
        self._changed.set()
        self._is_pressing.set()

    def _on_change(self, state: Snapshot, events: Sequence[Event]) -> None:
        self._changed.set()
        earlier, self._outline = self._outline, _without_progress(state)
        if self._outline != earlier:
            self._is_pressing.set()
        if self._printer:
            for event in events:
                self._printer.submit(event)
        problems = [problem.text for found in state.problems.values() for problem in found]
        for text in problems:
            if text not in self._warned:
                self._warner.submit(text)
                if text == UPGRADED.text and not state.muted_until:
                    self._act.offer_a_restart()
        self._warned = set(problems)

    def _look_for_desktop(self) -> None:
        """Look once. One that is installed later is noticed when it first runs."""
        if installed.has_desktop():
            self._has_desktop = True
            self._repaint()

    def _view(self, state: Snapshot) -> View:
        instances = views.on_machine(state, LOCAL)
        if any(each.kind == "desktop" for each in instances):
            self._has_desktop = True
        has_the_plugin = any(map(views.needs_the_plugin, instances)) and installed.has_the_plugin()
        return view_of(state, host.starts_at_login(), Installed(self._has_desktop, has_the_plugin), self._shell.room)

    def _paint_the_next_change(self) -> None:
        instances = self._service.snapshot.instances.values()
        shows_a_time = any(session.is_active for each in instances for session in each.sessions.values())
        self._changed.wait(_REFRESH_SECONDS if shows_a_time else None)
        self._is_pressing.clear()
        self._changed.clear()
        began, state = time.thread_time(), self._service.snapshot
        if state.scanned and (view := self._view(state)) != self._shown:
            self._shell.show(view)
            self._shown = view
        rest_after(cpu_seconds := time.thread_time() - began)
        self._is_pressing.wait(min(cpu_seconds / _SHARE_FOR_PROGRESS, _REFRESH_SECONDS))


def _without_progress(state: Snapshot) -> object:
    """All of a snapshot but what changes at each step of a turn, such as the tool, the cost and the memory."""
    instances = [
        (
            replace(each, sessions={}, rss_bytes=None),
            [(s.id, s.info.title, s.activity, s.trouble, s.requests, s.work.loop) for s in each.sessions.values()],
        )
        for each in state.instances.values()
    ]
    return replace(state, instances={}), instances


def _on_stop_signals(stop: Callable[[], None]) -> None:
    """Call `stop` on a stop signal, from a thread of its own.

    Python runs a handler only when the main thread runs Python, which a toolkit's loop may never do.
    """
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.fileno())
    for number in host.stop_signals():
        signal.signal(number, lambda *_: None)

    def wait() -> None:
        with reading, writing:
            reading.recv(1)
            stop()
            threading.Event().wait()  # a second signal still needs somewhere to write

    start_thread("signals", wait)
