"""Holds back notices about what the user has muted or is looking at, for only as long as that lasts."""

import math
import time
from collections.abc import Callable

from msgspec import Struct

from ...core.base.threads import Worker
from ...core.service.app.resident import FocusProbe, StateReader
from ...core.state import views
from ...core.state.model import Snapshot
from ...core.state.model.events import Asked, Event, SessionFinished
from .from_events import notice_for
from .in_the_window import is_in_view
from .notice import Notice

# While the user sits at a request. The pause grows to eight times this, since each look runs tmux or the like.
LOOK_AGAIN_SECONDS = 3.0
_KEPT = 200


class _Waiting(Struct, eq=False):
    event: Event
    notice: Notice
    due: float = math.inf  # when to look again; infinite while it waits for the end of a mute


class DeferredNotices:
    """The notices that are held back. For the notifier's thread alone; `later` must run a job on that thread."""

    def __init__(
        self,
        live: StateReader,
        focus_probe: FocusProbe,
        announce: Callable[[Notice], None],
        later: Callable[[Callable[[], object]], None],
    ) -> None:
        self._live, self._focus_probe, self._announce, self._later = live, focus_probe, announce, later
        self._focus_worker = Worker[Callable[[], None]]("Looking at the focus", lambda job: job(), live.report)
        self._waiting: list[_Waiting] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def next_due(self) -> float:
        return min((each.due for each in self._waiting), default=math.inf)

    def consider(self, event: Event, notice: Notice | None) -> None:
        """Announce, defer or drop a notice. Even with none, a finish that the user has watched is marked as seen."""
        state = self._live.snapshot
        if notice and isinstance(event, Asked):
            # Its agent may have asked for more meanwhile, or have had some of its answers.
            if not (notice := notice_for(event, state)):
                return
            if not state.settings.notifications.when_focused and is_in_view(event.session or ""):
                self._decide(event, notice, is_watched=True)
                return
        pid = _pid_in_view(event, state, self._focus_probe)
        if pid and (isinstance(event, SessionFinished) or (notice and not is_muted(notice, state))):
            self._focus_worker.submit(lambda: self._look(pid, event, notice))
        else:
            self._decide(event, notice, is_watched=False)

    def reconsider(self) -> None:
        state = self._live.snapshot
        still_true = [each for each in self._waiting if not each.notice.is_over(state)]
        now = time.monotonic()
        ready = [
            each
            for each in still_true
            if each.due <= now or (each.due == math.inf and not is_muted(each.notice, state))
        ]
        self._waiting = [each for each in still_true if each not in ready]
        for each in ready:
            self.consider(each.event, each.notice)

    def _look(self, pid: int, event: Event, notice: Notice | None) -> None:
        is_watched = False
        try:
            is_watched = self._focus_probe.is_watched(pid, event.session)
        finally:
            self._later(lambda: self._decide(event, notice, is_watched))

    def _decide(self, event: Event, notice: Notice | None, is_watched: bool) -> None:
        if is_watched and isinstance(event, SessionFinished) and event.session:
            self._focus_probe.mark_seen(event.session)
        if not notice:
            return
        if not is_watched and not is_muted(notice, self._live.snapshot):
            self._announce(notice)
        elif isinstance(event, Asked):
            pause = min(max(LOOK_AGAIN_SECONDS, (time.time() - event.moment) / 3), 8 * LOOK_AGAIN_SECONDS)
            due = time.monotonic() + pause if is_watched else math.inf
            self._waiting = [*self._waiting[-_KEPT:], _Waiting(event, notice, due)]


def is_muted(notice: Notice, state: Snapshot) -> bool:
    return views.is_muted(state, notice.project, time.time())


def _pid_in_view(event: Event, state: Snapshot, focus_probe: FocusProbe) -> int | None:
    if not isinstance(event, SessionFinished | Asked) or state.settings.notifications.when_focused:
        return None
    if not (instance := state.instances.get(event.instance or "")) or not event.session:
        return None
    return views.pid_in_view_of(state, instance, event.session) or focus_probe.viewer_of(instance.key, event.session)
