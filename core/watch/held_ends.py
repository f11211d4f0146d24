"""Some ends of a turn mean what they seem to only if nothing else follows, so they are held back for a moment."""

import threading
from collections.abc import Callable, Sequence

from ..base.threads import later
from ..state import observations as seen

Changes = Sequence[seen.SessionChange]


class HeldEnds:
    def __init__(self, release: Callable[[Changes], None]) -> None:
        self._release = release
        self._lock = threading.Lock()  # timers release them
        self._held: dict[str, Changes] = {}

    def __contains__(self, session: str) -> bool:
        with self._lock:
            return session in self._held

    def __bool__(self) -> bool:
        with self._lock:
            return bool(self._held)

    def hold(self, session: str, end: Changes, seconds: float) -> None:
        with self._lock:
            self._held[session] = end
        later(seconds, lambda: self._time_is_up(session, end))

    def take(self, session: str) -> Changes:
        with self._lock:
            return self._held.pop(session, ())

    def drop_all(self) -> None:
        with self._lock:
            self._held.clear()

    def _time_is_up(self, session: str, end: Changes) -> None:
        with self._lock:
            if self._held.get(session) is end:
                self._release(self._held.pop(session))
