"""The permission requests of a folder whose list 1.x refuses to give.

It answers 400 while any of them, even one left by an abort, has an optional argument unset, as most of grep's have.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence

from ...state import observations as seen
from ...state.model import Request
from ..tool_calls import with_its_call
from .database import Call
from .log_runs import bare_request

_ASKING_SECONDS = 1  # from a call's beginning to its request
_MAX_GAPS = 100


class UnlistedAsks:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listening_since = time.time()
        self._gaps: deque[tuple[float, float]] = deque(maxlen=_MAX_GAPS)
        self._heard: dict[str, Request] = {}
        self._unheard_but_answered: Counter[str] = Counter()  # by session

    def note_a_gap(self, since: float) -> None:
        with self._lock:
            self._gaps.append((since - _ASKING_SECONDS, time.time()))

    def hear(self, changes: Iterable[seen.SessionChange]) -> bool:
        """Whether one was answered that we can only have guessed at."""
        was_a_guess = False
        with self._lock:
            for change in changes:
                if isinstance(change, seen.Asked) and change.request.answerable:
                    self._heard[change.request.id] = change.request
                elif isinstance(change, seen.Answered) and not self._heard.pop(change.request, None):
                    self._unheard_but_answered[change.session] += 1
                    was_a_guess = True
                elif isinstance(change, seen.TurnEnded | seen.Deleted):
                    self._heard = {key: each for key, each in self._heard.items() if each.session != change.session}
                    self._unheard_but_answered.pop(change.session, None)
        return was_a_guess

    def of(self, session: str, calls: Sequence[Call]) -> list[Request]:
        """Those that we have heard, and a guess for each silent call whose request we could have missed."""
        silent = {(call.message, call.id): call for call in calls if call.is_running and not call.has_output}
        with self._lock:
            heard = [each for each in self._heard.values() if each.session == session and not each.questions]
            answered, gaps = self._unheard_but_answered[session], [(0, self._listening_since), *self._gaps]
        heard = [each for each in heard if not each.tool_call or each.tool_call in silent]
        unheard = (call for key, call in silent.items() if all(each.tool_call != key for each in heard))
        missed = (call for call in unheard if any(start <= call.began < end for start, end in gaps))
        guesses = (
            with_its_call(bare_request(each.id, session, each.tool), each.tool, each.arguments)
            for each in missed
            if each.tool != "question"
        )
        return [*heard, *list(guesses)[answered:]]
