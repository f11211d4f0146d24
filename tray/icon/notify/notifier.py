"""Deciding when to speak. It has a thread of its own, so a frozen desktop never holds up the monitor."""

import queue
import time
from collections.abc import Callable, Sequence

from ....core.base.problems import Guard
from ....core.base.threads import start_thread
from ....core.state.model import SCRIPTED_KINDS, Event, Snapshot
from ....core.watch.engine import Engine
from .notice import Notice, merged, notice_for, open_topics
from .routes import Route, Withdraw

BURST_SECONDS = 2.0
_SCRIPT_SECONDS = 60
_REQUESTS_PER_BURST = 3
_BACKLOG = 1000

_Change = tuple[Snapshot, Sequence[Event]]


class Notifier:
    def __init__(self, engine: Engine, route: Callable[[], Route]) -> None:
        self._engine, self._route = engine, route
        self._queue: queue.SimpleQueue[_Change | Notice] = queue.SimpleQueue()
        self._guard = Guard("Showing a notification", engine.report, blinding=False)
        self._held: list[Notice] = []
        self._quiet_until = self._alarms_quiet_until = self._scripts_quiet_until = 0.0
        self._shown: dict[str, Withdraw] = {}
        self._is_silenced = False
        start_thread("notifier", self._run)

    def __call__(self, state: Snapshot, events: Sequence[Event]) -> None:
        if (events or self._shown) and self._queue.qsize() < _BACKLOG:
            self._queue.put((state, events))

    def tell(self, notice: Notice) -> None:
        """The answer to a click: at once, muted or not."""
        self._queue.put(notice)

    def silence(self) -> None:
        """We are going, perhaps because the user is logging out and everything else is going too."""
        self._is_silenced = True

    def _run(self) -> None:
        guard = Guard("Preparing a notification", self._engine.report, blinding=False)
        while True:
            try:
                entry = self._queue.get(timeout=max(0, self._quiet_until - time.monotonic()) if self._held else None)
            except queue.Empty:
                entry = None
            with guard:
                if isinstance(entry, Notice):
                    self._show(entry)
                elif entry:
                    self._take(*entry)
                if self._held and time.monotonic() >= self._quiet_until:
                    self._release()
                for topic in self._shown.keys() - open_topics(self._engine.snapshot) if self._shown else ():
                    self._shown.pop(topic)()

    def _take(self, state: Snapshot, events: Sequence[Event]) -> None:
        if state.muted_until and state.muted_until > time.time():
            return
        for event in events:
            if not (notice := notice_for(event, state)):
                continue
            if event.kind in SCRIPTED_KINDS and notice.urgency != "critical" and not notice.topic:
                if time.monotonic() < self._scripts_quiet_until:
                    continue
                self._scripts_quiet_until = time.monotonic() + _SCRIPT_SECONDS
            if notice.urgency == "critical" and time.monotonic() >= self._alarms_quiet_until:
                # The first alarm does not wait behind milder news, or lose its cause and buttons among it.
                self._show(notice)
                self._quiet_until = self._alarms_quiet_until = time.monotonic() + BURST_SECONDS
                continue
            self._held.append(notice)
            if time.monotonic() >= self._quiet_until:
                self._release()

    def _release(self) -> None:
        """Whatever needs an answer keeps its own notification and buttons, unless there is a crowd of them."""
        held, self._held = self._held, []
        still_open = open_topics(self._engine.snapshot) if any(each.topic for each in held) else set()
        with_topics = [each for each in held if each.topic in still_open]
        others = [each for each in held if not each.topic] + with_topics[_REQUESTS_PER_BURST:]
        self._quiet_until = time.monotonic() + BURST_SECONDS
        if any(each.urgency == "critical" for each in held):
            self._alarms_quiet_until = self._quiet_until
        for notice in (*with_topics[:_REQUESTS_PER_BURST], *([merged(others)] if others else [])):
            self._show(notice)

    def _show(self, notice: Notice) -> None:
        if not self._is_silenced:
            with self._guard:
                withdraw = self._route()(notice)
                if notice.topic and withdraw:
                    self._shown[notice.matter] = withdraw
