"""Following one server's event stream, and catching up whenever it was broken."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..base.problems import Guard
from ..base.threads import start_thread
from ..opencode import http
from ..opencode.api import Api
from ..opencode.lines import HEARTBEAT, server_events
from ..state.messages import observations
from ..system.host import host
from .engine import Engine
from .sessions import Sessions

if TYPE_CHECKING:
    from ..opencode.connection import Connection

_LOST_AFTER_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
_UNKNOWN_SHAPE_PAUSE_SECONDS = 60
_GARBLED_UNTIL_LOST = 3
log = logging.getLogger(__name__)
# On Windows, what is unread is lost when its sender ends.
_REST_SECONDS = 0.35 if host.is_posix else 0.05
# After this much in one read, more is likely to be waiting.
_BACKLOG_BYTES = 32 * 1024
_CATCHING_UP_SECONDS = 1  # the stream ends with its process, so only a starved machine needs it all


class Follower:
    """The thread that reads one server's events. Other threads use only `stop`, `pacer` and `last_heard`."""

    def __init__(self, api: Api, sessions: Sessions, engine: Engine, catch_up: Callable[[], None]) -> None:
        self.pacer = Pacer()
        self.last_heard = -math.inf  # from the stream, by time.monotonic
        self._key, self._api, self._sessions, self._engine = sessions.instance.key, api, sessions, engine
        self._catch_up = catch_up
        self._guard = Guard(f"Following {api.endpoint.url}", engine.report)
        self._seeing_since: float | None = None
        self._has_seen = False
        self._garbled = 0  # how many events in a row have made no sense
        self._last_warned: dict[str, float] = {}
        self._stopped = threading.Event()
        self._stream_lock = threading.Lock()
        self._stream: Connection | None = None
        start_thread("stream", self._run)

    def stop(self) -> None:
        self._stopped.set()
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
                self._engine.post(observations.SessionSourceChanged(self._key, "hidden"))
                self._stopped.wait(_UNKNOWN_SHAPE_PAUSE_SECONDS)
                continue
            # A stream that breaks as soon as it opens is no better than none.
            if self._seeing_since and time.monotonic() - self._seeing_since > 1 and not self._garbled:
                blind_since, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
            if time.monotonic() - blind_since > _LOST_AFTER_SECONDS and not self._stopped.is_set():
                self._engine.post(observations.SessionSourceChanged(self._key, "lost"))
            self._stopped.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._guard.clear()

    def _follow_until_it_breaks(self) -> bool:
        """Open the stream, catch up and read on. False if the server's replies are not in a form that we know."""
        try:
            opening = http.stream(self._api.endpoint, self._api.stream_path, self._before_a_read)
            with opening as stream, self._interruptible(stream):
                self._sessions.facts.listening_since = time.time()
                self._catch_up()
                with self.pacer.reading():
                    if self._garbled < _GARBLED_UNTIL_LOST:
                        self._engine.post(observations.SessionSourceChanged(self._key, "stream"))
                    self._has_seen = True
                    self._guard.clear()
                    self._seeing_since = time.monotonic()
                    if not self._stopped.is_set():
                        self._read(stream)
        except http.Unexpected as error:
            self._log_warning("%s", error)
            return False
        except http.ApiError:
            pass
        return True

    @contextlib.contextmanager
    def _interruptible(self, stream: "Connection") -> Iterator[None]:
        with self._stream_lock:
            self._stream = stream
        try:
            yield
        finally:
            with self._stream_lock:
                self._stream = None

    def _before_a_read(self) -> None:
        self._sessions.look()
        self.pacer.rest()

    def _read(self, stream: "Connection") -> None:
        """Pass on each event's hint. One that cannot be read may be about any session, so the lists are asked for."""
        for number, data in enumerate(server_events(stream.chunks())):
            self.last_heard = time.monotonic()
            if data is None:  # it is too large to keep, as with a picture
                self._sessions.schedule_read(with_the_lists=True)
                continue
            try:
                hint = None if data == HEARTBEAT else self._api.hint_in(data)
            except (ValueError, RecursionError) as error:
                self._log_warning("dropped a malformed event: %s", error)
                self._sessions.schedule_read(with_the_lists=True)
                self._garbled += 1
                if self._garbled == _GARBLED_UNTIL_LOST:
                    self._engine.post(observations.SessionSourceChanged(self._key, "lost"))
                continue
            if self._garbled and number:  # the first is only a greeting
                self._garbled = 0
                self._engine.post(observations.SessionSourceChanged(self._key, "stream"))
            self.pacer.heard(len(data), hint is not None)
            if hint:
                self._sessions.hear(hint)

    def _log_warning(self, message: str, detail: object) -> None:
        if time.monotonic() - self._last_warned.get(message, float("-inf")) > 10:
            self._last_warned[message] = time.monotonic()
            log.warning("%s: " + message, self._api.endpoint.url, detail)


class Pacer:
    """Pauses between reads of a busy stream, to batch its events. Other threads use only `read_to_the_end`."""

    def __init__(self) -> None:
        self._bytes, self._was_busy = 0, False
        self._must_hurry, self._has_ended = threading.Event(), threading.Event()
        self._has_ended.set()

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        self._has_ended.clear()
        try:
            yield
        finally:
            self._has_ended.set()

    def heard(self, size: int, is_about_a_session: bool) -> None:
        self._bytes += size
        self._was_busy |= is_about_a_session

    def rest(self) -> None:
        if self._was_busy and self._bytes < _BACKLOG_BYTES:
            self._must_hurry.wait(_REST_SECONDS)
        self._bytes, self._was_busy = 0, False

    def read_to_the_end(self) -> None:
        """Wait for the rest of the stream once its process has ended, since it may have begun a turn just before."""
        self._must_hurry.set()
        self._has_ended.wait(_CATCHING_UP_SECONDS)
