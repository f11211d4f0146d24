"""Comparing what the stream has told us with the server's own lists. An idle server is never asked."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable

from ..base.threads import later
from ..opencode.http import ApiError
from ..state import observations as seen
from .engine import Engine
from .pacing import REST_SECONDS
from .turns import HELD_ABORT_SECONDS

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 300
_PAUSES_AFTER_A_DOUBT = (0.5, 2.0)
# The stream may only be behind the lists: it rests during output, and holds an abort back.
_STREAM_LAG_SECONDS = REST_SECONDS + HELD_ABORT_SECONDS + 0.2


class CrossCheck:
    """Any thread may use it."""

    def __init__(
        self,
        key: str,
        engine: Engine,
        lists: Callable[[], Iterable[seen.SessionChange]],
        start_afresh: Callable[[], None],
    ) -> None:
        self._key, self._engine, self._lists, self._start_afresh = key, engine, lists, start_afresh
        self._lock = threading.Lock()
        self._last_known: frozenset[str] = frozenset()
        self._due, self._pause, self._doubts = 0.0, _FIRST_PAUSE_SECONDS, 0

    def if_it_looks_stuck(self) -> None:
        """Ever more rarely while nothing changes, since a request may wait all night."""
        known, now = self._known(), time.monotonic()
        with self._lock:
            has_changed, self._last_known = known != self._last_known, known
            if not has_changed and now < self._due:
                return
            self._pause = _FIRST_PAUSE_SECONDS if has_changed else min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
            self._due = now + self._pause
        if not has_changed:
            self._compare()

    def soon(self) -> None:
        with self._lock:
            doubt = self._doubts = self._doubts + 1
        for pause in _PAUSES_AFTER_A_DOUBT:
            later(pause, lambda: self._compare_unless_overtaken(doubt))

    def _compare_unless_overtaken(self, doubt: int) -> None:
        with self._lock:
            is_the_latest = doubt == self._doubts
        if is_the_latest:
            self._compare()

    def _known(self) -> frozenset[str]:
        """The ids of the running sessions and open requests."""
        instance = self._engine.snapshot.instances.get(self._key)
        active = [each for each in instance.sessions.values() if each.is_active] if instance else []
        return frozenset([*(each.id for each in active), *(request.id for each in active for request in each.requests)])

    def _compare(self) -> None:
        if not (known := self._known()):
            return
        with contextlib.suppress(ApiError):  # the health check and the stream tell of that
            changes = [each for each in self._lists() if isinstance(each, seen.Asked | seen.TurnStarted)]
            listed = {each.request.id if isinstance(each, seen.Asked) else each.session for each in changes}
            if listed != known:
                later(_STREAM_LAG_SECONDS, lambda: self._start_afresh_unless_changed(known))

    def _start_afresh_unless_changed(self, known: frozenset[str]) -> None:
        self._engine.settled()
        if known == self._known():
            self._start_afresh()
