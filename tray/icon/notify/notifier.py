"""Deciding when to speak. It has a thread of its own, so a frozen desktop never holds up the monitor."""

import queue
import threading
import time
from collections.abc import Callable, Sequence

from ....core.base.problems import Guard
from ....core.base.threads import start_loop
from ....core.service.resident import Live
from ....core.state.model import SCRIPTED_KINDS, Event, Snapshot
from .notice import Notice, merged, notice_for, open_topics
from .routes import Route, Withdraw

BURST_SECONDS = 2.0
_SCRIPT_SECONDS = 60
_REQUESTS_PER_BURST = 3
_BACKLOG = 1000

_Change = tuple[Snapshot, Sequence[Event]]


class Notifier:
    def __init__(self, live: Live, route: Callable[[], Route]) -> None:
        self._live, self._route = live, route
        self._queue: queue.SimpleQueue[_Change | Notice] = queue.SimpleQueue()
        self._guard = Guard("Showing a notification", live.report, blinding=False)
        self._held: list[Notice] = []
        self._quiet_until = self._alarms_quiet_until = self._scripts_quiet_until = 0.0
        self._shown: dict[str, Withdraw] = {}
        # Other threads use only these two and the queue.
        self._may_have_to_withdraw, self._silenced = threading.Event(), threading.Event()
        start_loop("notifier", Guard("Preparing a notification", live.report, blinding=False), self._handle_the_next)

    def __call__(self, state: Snapshot, events: Sequence[Event]) -> None:
        if (events or self._may_have_to_withdraw.is_set()) and self._queue.qsize() < _BACKLOG:
            self._queue.put((state, events))

    def tell(self, notice: Notice) -> None:
        """The answer to a click: at once, muted or not."""
        self._queue.put(notice)

    def silence(self) -> None:
        """We are going, perhaps because the user is logging out and everything else is going too."""
        self._silenced.set()

    def _handle_the_next(self) -> None:
        try:
            entry = self._queue.get(timeout=max(0, self._quiet_until - time.monotonic()) if self._held else None)
        except queue.Empty:
            entry = None
        if isinstance(entry, Notice):
            self._show(entry)
        elif entry:
            self._take(*entry)
        if self._held and time.monotonic() >= self._quiet_until:
            self._release()
        if self._shown:
            self._withdraw_what_is_over()

    def _withdraw_what_is_over(self) -> None:
        for topic in self._shown.keys() - open_topics(self._live.snapshot):
            withdraw = self._shown.pop(topic)
            withdraw()
        if not self._shown:
            self._may_have_to_withdraw.clear()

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
        still_open = open_topics(self._live.snapshot) if any(each.topic for each in held) else set()
        with_topics = [each for each in held if each.topic in still_open]
        others = [each for each in held if not each.topic] + with_topics[_REQUESTS_PER_BURST:]
        self._quiet_until = time.monotonic() + BURST_SECONDS
        if any(each.urgency == "critical" for each in held):
            self._alarms_quiet_until = self._quiet_until
        for notice in (*with_topics[:_REQUESTS_PER_BURST], *([merged(others)] if others else [])):
            self._show(notice)

    def _show(self, notice: Notice) -> None:
        if not self._silenced.is_set():
            with self._guard:
                withdraw = self._route()(notice)
                if notice.topic and withdraw:
                    self._shown[notice.topic] = withdraw
                    self._may_have_to_withdraw.set()
