"""Following one server's event stream, and catching up whenever it was broken."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from ..base.threads import later, start_thread
from ..opencode import http
from ..opencode.api import Api
from ..opencode.lines import MAX_EVENT_BYTES, server_events
from ..state import observations as seen
from ..state.model import SessionInfo
from ..state.reduce_sessions import MAX_SESSIONS
from .engine import Engine

_LOST_AFTER_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 5
_MAX_ANCESTORS = 20
_MAX_DIRECTORIES = 500
# A background subagent's result starts its parent again, so the tree may not be done yet.
_PARENT_WAKE_SECONDS = 2
_SHUTDOWN_SECONDS = 0.3
log = logging.getLogger(__name__)


class Follower:
    def __init__(self, key: str, api: Api, engine: Engine, active_directories: Callable[[], Iterable[str]]) -> None:
        self._key, self._api, self._engine = key, api, engine
        self._active_directories = active_directories
        self._directories: set[str] = set()
        self._last_output: dict[str, float] = {}  # of the sessions in a turn
        self._infos: dict[str, SessionInfo] = {}  # of those too
        self._held_ends: dict[str, seen.TurnEnded] = {}
        self._troubled: set[str] = set()
        self._stream: http.Stream | None = None
        self._stopped = threading.Event()
        self._complained: dict[str, float] = {}
        start_thread("stream", self._run)

    def stop(self) -> None:
        self._stopped.set()
        if stream := self._stream:
            stream.interrupt()

    def forgive_silence(self) -> None:
        """The machine slept or the server was frozen, which is not the model's fault."""
        for session in list(self._last_output):
            self._heard(session)

    def check_for_stalls(self, threshold: float) -> None:
        """Called from another thread. A tool that runs for long is work, and so is waiting for the user."""
        instance = self._engine.snapshot.instances.get(self._key)
        for session, heard in list(self._last_output.items()):
            known = instance.sessions.get(session) if instance else None
            if not known or known.activity != "working" or time.monotonic() - heard < threshold:
                continue
            with contextlib.suppress(http.ApiError):
                last = None if known.requests else self._api.last_message(session, known.info.directory)
                if not last or last.tool_is_running:
                    self._heard(session)
                elif self._last_output.get(session) == heard:
                    self._troubled.add(session)
                    self._post([seen.Stalled(session)])

    def _heard(self, session: str) -> None:
        if session in self._last_output:
            self._last_output[session] = time.monotonic()

    def _run(self) -> None:
        blind_since, pause = time.monotonic(), 0.1
        while not self._stopped.is_set():
            seeing_since = None
            try:
                with http.stream(self._api.endpoint, self._api.stream_path) as self._stream:
                    self._directories = set(self._active_directories()) or self._directories
                    self._catch_up()
                    self._engine.post(seen.SightChanged(self._key, "stream"))
                    seeing_since = time.monotonic()
                    if not self._stopped.is_set():
                        self._read(self._stream)
            except http.Unexpected as error:
                self._complain("%s", error)
                self._engine.post(seen.SightChanged(self._key, "hidden"))
                self._stopped.wait(60)
                continue
            except http.ApiError:
                pass
            except Exception:
                log.exception("following %s failed", self._api.endpoint.url)
            self._stream = None
            # A stream that breaks as soon as it opens is no better than none.
            if seeing_since and time.monotonic() - seeing_since > 1:
                blind_since, pause = time.monotonic(), 0.1
            if time.monotonic() - blind_since > _LOST_AFTER_SECONDS and not self._stopped.is_set():
                self._engine.post(seen.SightChanged(self._key, "lost"))
            self._stopped.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _read(self, stream: http.Stream) -> None:
        for data in server_events(stream.chunks):
            if data is None:
                self._complain("dropped an event over %d bytes", MAX_EVENT_BYTES)
                return  # it may have been a request, which catching up finds
            try:
                frame = self._api.translate(data)
            except (ValueError, RecursionError) as error:
                self._complain("dropped a malformed event: %s", error)
                continue
            if frame.directory_closed:
                self._directories.discard(frame.directory or "")
            elif frame.changes:
                self._handle(frame.changes, frame.directory)

    def _handle(self, changes: Sequence[seen.SessionChange], directory: str | None) -> None:
        in_a_turn = isinstance(changes[0], seen.TurnStarted | seen.Output | seen.Asked)
        if in_a_turn and directory and directory not in self._directories and len(self._directories) < _MAX_DIRECTORIES:
            # The folder has just shown that it is active, and may have been so before we knew of it.
            self._directories.add(directory)
            self._post(list(self._sifted(self._api.catch_up([directory]), directory)))
        self._post(list(self._sifted(changes, directory)))

    def _catch_up(self) -> None:
        changes = self._api.catch_up(sorted(self._directories))
        earlier, self._last_output, self._infos = self._last_output, {}, {}
        sifted = tuple(self._sifted(changes, None))
        self._last_output.update({key: heard for key, heard in earlier.items() if key in self._last_output})
        self._engine.post(seen.SessionsChanged(self._key, sifted, complete=True))

    def _sifted(self, changes: Iterable[seen.SessionChange], directory: str | None) -> Iterator[seen.SessionChange]:
        """Only what can change the state, which a flood of output rarely does, and with what it lacks."""
        for change in changes:
            session = change.session
            self._heard(session)
            match change:
                case seen.Output():
                    if session not in self._troubled:
                        continue
                    self._troubled.discard(session)
                case seen.Described(info=info):
                    directory = info.directory or directory
                case seen.TurnStarted() if session in self._last_output:
                    continue
                case seen.TurnStarted():
                    yield from self._begin(session, directory)
                case seen.Asked(request=request):
                    yield from self._begin(session, directory)
                    change = replace(change, request=self._api.completed(request))
                case seen.Retrying() | seen.Errored() if session in self._last_output:
                    self._troubled.add(session)
                case seen.TurnEnded() | seen.Deleted():
                    self._troubled.discard(session)
                    self._last_output.pop(session, None)
                    parent = self._infos.pop(session, SessionInfo()).parent
                    if isinstance(change, seen.TurnEnded) and self._holds_back(change, parent):
                        continue
            yield change

    def _begin(self, session: str, directory: str | None) -> Iterator[seen.SessionChange]:
        if session in self._last_output or len(self._last_output) >= MAX_SESSIONS:
            return
        self._last_output[session] = time.monotonic()
        if held := self._held_ends.pop(session, None):
            yield held
        yield seen.Described(session, SessionInfo(directory=directory))
        instance = self._engine.snapshot.instances.get(self._key)
        known = instance.sessions.get(session) if instance else None
        if known and known.info.title and not known.info.parent:
            yield seen.Described(session, replace(known.info, directory=directory))  # it may be pruned meanwhile
            return
        current: str | None = session
        with contextlib.suppress(http.ApiError):
            for _ in range(_MAX_ANCESTORS):
                if current is None:
                    break
                info = self._api.describe(current, directory)
                self._infos.setdefault(session, info)
                yield seen.Described(current, info)
                current = None if info.parent in self._last_output else info.parent

    def _holds_back(self, ended: seen.TurnEnded, parent: str | None) -> bool:
        """Some ends mean what they seem to only if nothing else follows."""
        if ended.session in self._held_ends:
            return True
        if not ended.aborted and (not parent or parent in self._last_output):
            return False
        stream = self._stream

        def release() -> None:
            # A terminal that is told to stop aborts its turns and closes the stream. Its exit must find them running.
            if self._held_ends.pop(ended.session, None) and self._stream is stream:
                self._post([ended])

        self._held_ends[ended.session] = ended
        later(_SHUTDOWN_SECONDS if ended.aborted else _PARENT_WAKE_SECONDS, release)
        return True

    def _post(self, changes: Sequence[seen.SessionChange]) -> None:
        if changes:
            self._engine.post(seen.SessionsChanged(self._key, tuple(changes)))

    def _complain(self, message: str, detail: object) -> None:
        if time.monotonic() - self._complained.get(message, float("-inf")) > 10:
            self._complained[message] = time.monotonic()
            log.warning("%s: " + message, self._api.endpoint.url, detail)
