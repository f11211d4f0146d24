"""Some ends of a turn mean what they seem to only if nothing else follows, so they are held back for a moment."""

import threading
from collections.abc import Callable

from ..base.threads import later
from ..state import observations as seen


class HeldEnds:
    def __init__(self, release: Callable[[seen.TurnEnded], None]) -> None:
        self._release = release
        self._lock = threading.Lock()  # timers release them
        self._held: dict[str, seen.TurnEnded] = {}

    def __contains__(self, session: str) -> bool:
        with self._lock:
            return session in self._held

    def hold(self, ended: seen.TurnEnded, seconds: float) -> None:
        with self._lock:
            self._held[ended.session] = ended
        later(seconds, lambda: self._time_is_up(ended))

    def take(self, session: str) -> seen.TurnEnded | None:
        with self._lock:
            return self._held.pop(session, None)

    def drop_all(self) -> None:
        with self._lock:
            self._held.clear()

    def _time_is_up(self, ended: seen.TurnEnded) -> None:
        with self._lock:
            if self._held.get(ended.session) is ended:
                self._release(self._held.pop(ended.session))
