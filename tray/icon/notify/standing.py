"""The notifications that are up, and the requests that have lost theirs. For the notifier's thread alone."""

import contextlib
import math
import time
from collections.abc import Callable

from msgspec import Struct

from ....core.base.errors import TrayError
from ....core.state.model import Snapshot
from .notice import Notice
from .routes import Gone, Withdraw

# More than this, and those that are shown again might only evict one another.
REQUESTS_AT_ONCE = 3
_AGAIN_SECONDS = 1.0
# One that goes this soon after another was shown has made room for it.
_EVICTION_SECONDS = 2.0
# A desktop that ends every notification after a time is not fought for ever.
_EXPIRIES = 2
_REMEMBERED = 100


class Posting(Struct, eq=False):
    """One notice, however often it is shown."""

    notice: Notice
    expiries: int = 0


class Standing:
    def __init__(self) -> None:
        self._up: dict[Posting, Withdraw] = {}
        self._owed: dict[Posting, float] = {}  # with when it is due
        self._last_shown: tuple[Posting | None, float] = (None, 0.0)

    def depends_on_the_state(self) -> bool:
        return any(posting.notice.claims for posting in (*self._up, *self._owed))

    def notices(self) -> list[Notice]:
        return [posting.notice for posting in self._up]

    def shown(self, posting: Posting, withdraw: Withdraw | None) -> None:
        self._last_shown = posting, time.monotonic()
        if withdraw and (posting.notice.claims or posting.notice.buttons):
            self._up[posting] = withdraw
        if len(self._up) > _REMEMBERED:
            del self._up[min(self._up, key=lambda each: bool(each.notice.buttons))]

    def not_shown(self, posting: Posting) -> None:
        if posting.notice.waits_for_an_answer:
            self._owed[posting] = math.inf

    def gone(self, posting: Posting, why: Gone) -> None:
        if not self._up.pop(posting, None) or why == "dismissed" or not posting.notice.waits_for_an_answer:
            return
        latest, moment = self._last_shown
        was_evicted = latest is not posting and time.monotonic() - moment < _EVICTION_SECONDS
        posting.expiries += why == "expired" and not was_evicted
        if posting.expiries <= _EXPIRIES:
            self._owed[posting] = time.monotonic() + _AGAIN_SECONDS

    def try_again(self) -> None:
        self._owed = dict.fromkeys(self._owed, time.monotonic() + _AGAIN_SECONDS)

    def next_due(self, may_show: Callable[[Notice], bool]) -> float:
        has_room = sum(posting.notice.waits_for_an_answer for posting in self._up) < REQUESTS_AT_ONCE
        dues = (due for posting, due in self._owed.items() if may_show(posting.notice))
        return min(dues, default=math.inf) if has_room else math.inf

    def take_one_that_is_due(self, may_show: Callable[[Notice], bool]) -> Posting | None:
        if self.next_due(may_show) > time.monotonic():
            return None
        posting = min((each for each in self._owed if may_show(each.notice)), key=self._owed.__getitem__)
        del self._owed[posting]
        return posting

    def withdraw_what_is_over(self, state: Snapshot) -> None:
        self._owed = {posting: due for posting, due in self._owed.items() if not posting.notice.is_over(state)}
        for posting in [each for each in self._up if each.notice.is_over(state)]:
            self._up.pop(posting)()

    def withdraw_those_with_buttons(self) -> None:
        """Once we have gone, their buttons would do nothing."""
        for posting in [each for each in self._up if each.notice.buttons]:
            with contextlib.suppress(TrayError):
                self._up.pop(posting)()
