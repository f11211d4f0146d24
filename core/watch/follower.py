"""Following one server's event stream, and catching up whenever it was broken."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..base.problems import Guard
from ..base.threads import start_thread
from ..opencode import http
from ..opencode.api import Frame
from ..opencode.lines import HEARTBEAT, MAX_EVENT_BYTES, server_events
from ..opencode.probe import api_for
from ..state import observations as seen
from ..state.model import Session
from ..state.private import Access
from .cross_check import CrossCheck
from .engine import Engine
from .pacing import Pacer
from .silences import Silences
from .turns import Turns

_LOST_AFTER_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
_UNKNOWN_SHAPE_PAUSE_SECONDS = 60
_MAX_DIRECTORIES = 500
_GARBLED_UNTIL_LOST = 3
log = logging.getLogger(__name__)


class Follower:
    """Other threads use only `stop`, `has_caught_up`, `silences`, `cross_check` and `pacer`."""

    def __init__(
        self, key: str, access: Access, engine: Engine, active_directories: Callable[[], Iterable[str]]
    ) -> None:
        api = api_for(access)
        self.silences = Silences(key, api, engine)
        self.pacer = Pacer()
        self._key, self._api, self._engine = key, api, engine
        self._active_directories = active_directories
        self._turns = Turns(key, api, engine, self.silences)
        self._guard = Guard(f"Following {api.endpoint.url}", engine.report)
        self._directories: frozenset[str] = frozenset()  # replaced whole
        self.cross_check = CrossCheck(key, engine, lambda: api.catch_up(sorted(self._directories)), self._interrupt)
        self._seeing_since: float | None = None
        self._has_seen = False
        self._last_heard = time.time()
        self._garbled = 0  # how many events in a row have made no sense
        self._complained: dict[str, float] = {}
        self._stopped = threading.Event()
        self._stream_lock = threading.Lock()
        self._stream: http.Stream | None = None
        start_thread("stream", self._run)

    def stop(self) -> None:
        self._stopped.set()
        self._interrupt()

    def has_caught_up(self) -> bool:
        return self._turns.has_told_of_the_missed_ends()

    def _interrupt(self) -> None:
        """Unless it has been stopped, it connects again and catches up."""
        with self._stream_lock:
            if self._stream:
                self._stream.interrupt()

    def _run(self) -> None:
        blind_since, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
        while not self._stopped.is_set():
            self._seeing_since, is_understood = None, True
            with self._guard:
                is_understood = self._follow_until_it_breaks()
            if not is_understood and not self._has_seen:
                self._engine.post(seen.SightChanged(self._key, "hidden"))
                self._stopped.wait(_UNKNOWN_SHAPE_PAUSE_SECONDS)
                continue
            # A stream that breaks as soon as it opens is no better than none.
            if self._seeing_since and time.monotonic() - self._seeing_since > 1 and not self._garbled:
                blind_since, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
            if time.monotonic() - blind_since > _LOST_AFTER_SECONDS and not self._stopped.is_set():
                self._engine.post(seen.SightChanged(self._key, "lost"))
            self._stopped.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._guard.clear()

    def _follow_until_it_breaks(self) -> bool:
        """False if the server's replies are not in a form that we know."""
        try:
            opening = http.stream(self._api.endpoint, self._api.stream_path, self.pacer.before_a_read)
            with opening as stream, self._interruptible(stream):
                self._api.note_a_gap(self._last_heard)
                self._catch_up()
                with self.pacer.reading():
                    if self._garbled < _GARBLED_UNTIL_LOST:
                        self._engine.post(seen.SightChanged(self._key, "stream"))
                    self._has_seen = True
                    self._guard.clear()
                    self._seeing_since = time.monotonic()
                    if not self._stopped.is_set():
                        self._read(stream)
        except http.Unexpected as error:
            self._complain("%s", error)
            return False
        except http.ApiError:
            pass
        finally:
            self._turns.stream_broke()
        return True

    @contextlib.contextmanager
    def _interruptible(self, stream: http.Stream) -> Iterator[None]:
        with self._stream_lock:
            self._stream = stream
        try:
            yield
        finally:
            with self._stream_lock:
                self._stream = None

    def _catch_up(self) -> None:
        instance = self._engine.settled().instances.get(self._key)
        # The log may have been cut since we learnt of these.
        in_a_turn = {
            each.info.directory
            for each in (instance.sessions.values() if instance else ())
            if each.is_active and each.info.directory and self._api.boots_its_folder(each.id)
        }
        self._directories = (frozenset(self._active_directories()) or self._directories) | in_a_turn
        self._turns.start_afresh(self._api.catch_up(sorted(self._directories)), self._may_ask_about)
        if not self._has_seen:
            self._turns.find_unseen_failures(sorted(self._directories))

    def _may_ask_about(self, session: Session) -> bool:
        return not self._api.boots_its_folder(session.id) or session.info.directory in self._directories

    def _read(self, stream: http.Stream) -> None:
        """Whatever cannot be read may have been a request, which catching up finds."""
        for number, data in enumerate(server_events(stream.chunks)):
            if data is None:
                self._complain("dropped an event over %d bytes", MAX_EVENT_BYTES)
                return
            self._last_heard = time.time()
            try:
                frame = Frame() if data == HEARTBEAT else self._api.translate(data)
            except (ValueError, RecursionError) as error:
                self._complain("dropped a malformed event: %s", error)
                self._garbled += 1
                if self._garbled == 1:
                    self._catch_up()
                elif self._garbled == _GARBLED_UNTIL_LOST:
                    self._engine.post(seen.SightChanged(self._key, "lost"))
                continue
            if self._garbled and number:  # the first is only a greeting
                if self._garbled > 1:
                    self._catch_up()
                self._garbled = 0
                self._engine.post(seen.SightChanged(self._key, "stream"))
            self.pacer.heard(len(data), _is_output(frame.changes))
            if frame.directory_closed:
                self._directories -= {frame.directory or ""}
            elif frame.changes:
                self._handle(frame.changes, frame.directory)
            if frame.is_doubtful:
                self.cross_check.soon()

    def _handle(self, changes: Sequence[seen.SessionChange], directory: str | None) -> None:
        in_a_turn = isinstance(changes[0], seen.TurnStarted | seen.Output | seen.Asked)
        if in_a_turn and directory and directory not in self._directories and len(self._directories) < _MAX_DIRECTORIES:
            # The folder has just shown that it is active, and may have been so before we knew of it.
            self._directories |= {directory}
            self._turns.pass_on(self._turns.with_their_progress(self._api.catch_up([directory])), directory)
        self._turns.pass_on(changes, directory)

    def _complain(self, message: str, detail: object) -> None:
        if time.monotonic() - self._complained.get(message, float("-inf")) > 10:
            self._complained[message] = time.monotonic()
            log.warning("%s: " + message, self._api.endpoint.url, detail)


def _is_output(changes: Sequence[seen.SessionChange]) -> bool:
    """1.x sends a prompt in the form of output, with the start of its turn right behind it."""
    return bool(changes) and isinstance(changes[0], seen.Output) and not isinstance(changes[-1], seen.Prompted)
