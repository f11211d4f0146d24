"""What one process keeps only in memory, as its events, its lists and its log have told us."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ..opencode.hints import Hint
from ..opencode.record import waiting
from ..opencode.record.live import SAME_ERROR_SECONDS, Live, LoggedAsk
from ..opencode.record.shapes import Message, Record
from ..state.model import Request
from ..state.reduce.sessions import NO_CAUSE

_SESSIONS_KEPT, _FOLDERS_KEPT, _ASKS_KEPT, _CLOSINGS_KEPT = 5000, 500, 200, 20
# How long the stream gets to give the cause of an error for which the log has none.
_CAUSE_SECONDS = 5


class _Known(Struct):
    """What has been heard of one session. Moments by OpenCode's clock end in `_at`."""

    directory: str | None = None
    ran_at: float = 0.0
    stopped_at: float = 0.0
    is_running: bool = False  # according to the latest hint
    was_listed: bool = False  # the API has listed it as busy since its record was last read
    is_ever_listed: bool = False
    guessed_up_to: float = 0.0  # we guess that a turn begun by this time is this process's
    idle_since: float | None = None
    spoke: float = 0.0
    retry: tuple[str, float] | None = None
    retried: Message | None = None
    error: tuple[str, float] | None = None
    is_error_final: bool = False


class LiveFacts:
    """Collects one process's hints, and gives each session's `Live`. Any thread may use it."""

    def __init__(self, lists_by_folder: bool = False) -> None:
        self.lists_by_folder = lists_by_folder
        self.folders: frozenset[str] = frozenset()  # the folders that the process has open; replaced whole
        self.log_is_whole_since = math.inf
        self.listening_since = math.inf  # to its stream
        self.last_heard = self.last_listed = self.awake_since = self._last_closed = 0.0
        self._lock = threading.Lock()
        self._known: dict[str, _Known] = {}
        self._requests: dict[str, tuple[Hint, float]] = {}  # with when we heard of each
        self._answered: deque[str] = deque(maxlen=_ASKS_KEPT)
        self._asks: deque[LoggedAsk] = deque(maxlen=_ASKS_KEPT)
        # These two stay once a request is answered.
        self._asked_calls: deque[tuple[str, str]] = deque(maxlen=_ASKS_KEPT)
        self._all_asks: deque[LoggedAsk] = deque(maxlen=_ASKS_KEPT)
        self._closings: deque[Hint] = deque(maxlen=_CLOSINGS_KEPT)
        self._busy: set[str] = set()  # according to the latest lists
        self._unlistable_folders: set[str | None] = set()

    def _of(self, session: str) -> _Known:
        if session not in self._known:
            if len(self._known) >= _SESSIONS_KEPT:
                at_rest = (name for name, known in self._known.items() if not known.is_running)
                del self._known[next(at_rest, next(iter(self._known)))]
            self._known[session] = _Known()
        return self._known[session]

    def hear(self, hint: Hint) -> None:
        with self._lock:
            self.last_heard = time.time()
            self._take(hint)

    def _take(self, hint: Hint) -> None:
        if hint.kind == "closed":
            self._closings.append(hint)
            self._last_closed = hint.time if hint.time < time.time() - 60 else time.time()
            self.folders = self.folders - {hint.directory} if hint.directory else frozenset()
            return
        if hint.directory and hint.directory not in self.folders and len(self.folders) < _FOLDERS_KEPT:
            self.folders |= {hint.directory}
        if not hint.session:
            return
        known = self._of(hint.session)
        known.directory = hint.directory or known.directory
        if hint.kind in ("runs", "retries", "asks"):
            known.ran_at, known.is_running, known.idle_since = max(known.ran_at, hint.time), True, None
        elif hint.kind in ("left", "stopped", "errs"):
            known.is_running = False
        if hint.request and hint.request.tool_call and hint.request.tool_call not in self._asked_calls:
            self._asked_calls.append(hint.request.tool_call)
        match hint.kind:
            case "speaks":
                known.spoke, known.retry = self.last_heard, None
            case "retries":
                known.retry = hint.text, hint.until
            case "errs" if not known.error or hint.time > known.error[1] + SAME_ERROR_SECONDS:
                known.error, known.spoke, known.idle_since = (hint.text, hint.time), self.last_heard, None
                known.is_error_final = False
            case "errs" if known.error and hint.time > known.error[1] - SAME_ERROR_SECONDS:
                known.error = min(known.error, (hint.text, hint.time), key=lambda each: (each[0] == NO_CAUSE, each[1]))
            case "stopped":
                known.stopped_at = hint.time
            case "asks" if hint.request and hint.request.id not in self._answered:
                self._requests[hint.request.id] = hint, time.time()
            case "answered":
                self._answered.append(hint.text)
                self._requests.pop(hint.text, None)

    def add_logged_ask(self, ask: LoggedAsk) -> None:
        with self._lock:
            if ask not in self._asks:
                self._asks.append(ask)
                self._all_asks.append(ask)

    def apply_lists(self, hints: Sequence[Hint], asked: float, folders: frozenset[str]) -> set[str]:
        """Take in the lists of turns and requests, fetched at `asked` in `folders`. Returns the sessions with news."""
        with self._lock:
            running = {session for session, known in self._known.items() if known.is_running}
            self.last_listed = asked
            self._unlistable_folders = {each.directory for each in hints if each.kind == "deaf"}
            earlier, self._requests = (
                self._requests,
                {
                    name: (hint, heard)
                    for name, (hint, heard) in self._requests.items()
                    if heard > asked
                    or (hint.directory in self._unlistable_folders and hint.request and not hint.request.questions)
                },
            )
            for hint in hints:
                self._take(hint)
            busy = self._busy = {each.session for each in hints if each.session}
            for session, known in self._known.items():
                if session in busy:
                    known.was_listed = known.is_ever_listed = True
                elif (
                    not self.lists_by_folder or known.directory is None or known.directory not in self.folders - folders
                ):
                    known.idle_since, known.is_running = known.idle_since or asked, False
            asking = {each.session for each in hints if each.kind in ("asks", "retries")}
            return (busy ^ running) | asking | {hint.session for hint, _ in earlier.values()}

    def claim_turn(self, session: str, up_to: float | None = None) -> None:
        """Credit this process with a session's latest turn; or, as a guess, with one that had begun by `up_to`."""
        with self._lock:
            known = self._of(session)
            known.was_listed, known.guessed_up_to = known.was_listed or not up_to, up_to or known.guessed_up_to

    def folder_of(self, session: str) -> str | None:
        return known.directory if (known := self._known.get(session)) else None

    def is_listed(self, session: str) -> bool:
        """Whether a session was ever listed as busy. 1.x's second engine lists even those in an unopened folder."""
        return bool((known := self._known.get(session)) and known.is_ever_listed)

    def is_running(self, session: str) -> bool:
        return bool((known := self._known.get(session)) and known.is_running)

    def sessionless_requests(self) -> list[Hint]:
        with self._lock:
            return [hint for hint, _ in self._requests.values() if hint.request and hint.request.stands_alone]

    def logged_requests(self, records: Mapping[str, Record], is_auto: bool) -> list[Request]:
        with self._lock:
            waits = waiting.placed(list(self._asks), records, is_auto)
            # With those of the same step, which may have taken a call that another would otherwise get.
            earliest = min([time.time(), *(each.first_seen for each in waits)]) - 60
            self._asks = deque((each for each in self._asks if each.time > earliest), _ASKS_KEPT)
            return waits

    def live(self, record: Record, changed: float, base: Live, logged: Iterable[Request]) -> Live:
        """A session's live facts. `base` has those that only the caller knows; `changed` is when the record did."""
        with self._lock:
            known, now = self._of(record.id), time.time()
            if known.was_listed:
                known.was_listed, known.ran_at = False, max(known.ran_at, record.written, base.started and now)
            known.retried = next((each for each in reversed(record.messages) if each.retry), known.retried)
            folder = known.directory or record.head.info.directory
            is_idle = known.idle_since is not None and self.last_listed > changed
            heard = (hint.request for hint, _ in self._requests.values() if hint.session == record.id and hint.request)
            missed_until = self.listening_since if folder in self._unlistable_folders else 0.0
            unheard_since = self.listening_since if base.can_ask and _is_streaming(record) else 0.0
            if known.error and (is_idle or not base.can_ask):
                text, moment = known.error
                is_cause_due = text == NO_CAUSE and base.can_ask and self.listening_since < moment
                needed = _CAUSE_SECONDS if is_cause_due else SAME_ERROR_SECONDS
                known.is_error_final |= now - max(changed, known.spoke, self.awake_since) >= needed
            return Live(
                started=base.started,
                ran_at=known.ran_at,
                guessed_up_to=known.guessed_up_to,
                can_ask=base.can_ask,
                is_listed_as_busy=record.id in self._busy,
                idle_for=self.last_listed - max(changed, known.idle_since or 0) if is_idle and base.can_ask else None,
                unchanged_for=now - changed,
                silent_for=now - max(changed, known.spoke, self.awake_since, min(now, unheard_since)),
                requests=tuple(heard if base.can_ask else (each for each in logged if each.session == record.id)),
                asked_calls=tuple(self._asked_calls),
                logged_asks=tuple(self._all_asks),
                deaf_until=missed_until if base.can_ask else self.log_is_whole_since,
                retry=known.retry,
                retried=known.retried,
                error=known.error,
                is_error_final=known.is_error_final,
                stopped_at=known.stopped_at,
                closings=tuple(each.time for each in self._closings if each.directory in (None, folder)),
                closed_for=now - self._last_closed,
                subagents_ended_for=base.subagents_ended_for,
                was_left_by_its_parent=base.was_left_by_its_parent,
                told_at=base.told_at,
            )


def _is_streaming(record: Record) -> bool:
    return any(each.is_streaming for each in record.messages[-3:])
