"""Between a server's events and the engine. It belongs to the stream's thread.

It passes on only what can change the state, which a flood of output rarely does, and adds what an event lacks.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ..opencode.api import Api
from ..opencode.http import ApiError
from ..state import observations as seen
from ..state.model import SessionInfo
from ..state.reduce_sessions import MAX_SESSIONS
from .engine import Engine
from .held_ends import HeldEnds
from .silences import Silences

_MAX_ANCESTORS = 20
# A background subagent's result starts its parent again, so the tree may not be done yet.
_PARENT_WAKE_SECONDS = 2
# A terminal that is told to stop aborts its turns and closes the stream. Its exit must find them running.
_SHUTDOWN_SECONDS = 0.3


class Turns:
    def __init__(self, key: str, api: Api, engine: Engine, silences: Silences) -> None:
        self._key, self._api, self._engine, self._silences = key, api, engine, silences
        self._parents: dict[str, str | None] = {}  # of each session that is in a turn
        self._troubled: set[str] = set()
        self._held_ends = HeldEnds(lambda ended: self._post([ended]))

    def pass_on(self, changes: Iterable[seen.SessionChange], directory: str | None) -> None:
        self._post(list(self._sifted(changes, directory)))

    def start_afresh(self, going_on: Sequence[seen.SessionChange]) -> None:
        """From the server's list of every running turn and open request."""
        earlier, self._parents = self._parents, {}
        still_running = {change.session for change in going_on}
        for session in earlier.keys() - still_running:
            self._end(session)
        self._engine.post(seen.SessionsChanged(self._key, tuple(self._sifted(going_on, None)), complete=True))

    def stream_broke(self) -> None:
        self._held_ends.drop_all()

    def _sifted(self, changes: Iterable[seen.SessionChange], directory: str | None) -> Iterator[seen.SessionChange]:
        for change in changes:
            session = change.session
            if not isinstance(change, seen.TurnStarted):
                self._silences.heard(session)
            match change:
                case seen.Output():
                    was_troubled = self._silences.clear_stall(session) or session in self._troubled
                    self._troubled.discard(session)
                    if not was_troubled:
                        continue
                case seen.Described(info=info):
                    directory = info.directory or directory
                case seen.TurnStarted() if session in self._parents:
                    self._silences.heard(session)
                    continue
                case seen.TurnStarted():
                    yield from self._begin(session, directory)
                case seen.Asked(request=request):
                    yield from self._begin(session, directory)
                    change = replace(change, request=self._api.completed(request))
                case seen.Retrying() | seen.Errored() if session in self._parents:
                    self._troubled.add(session)
                case seen.TurnEnded() | seen.Deleted():
                    parent = self._end(session)
                    if isinstance(change, seen.TurnEnded) and self._holds_back(change, parent):
                        continue
            yield change

    def _begin(self, session: str, directory: str | None) -> Iterator[seen.SessionChange]:
        if session in self._parents or len(self._parents) >= MAX_SESSIONS:
            return
        self._parents[session] = None
        self._silences.begin(session)
        if held := self._held_ends.take(session):
            yield held
        yield seen.Described(session, SessionInfo(directory=directory))
        instance = self._engine.snapshot.instances.get(self._key)
        known = instance.sessions.get(session) if instance else None
        if known and known.info.title and not known.info.parent:
            yield seen.Described(session, replace(known.info, directory=directory))  # it may be pruned meanwhile
        else:
            with contextlib.suppress(ApiError):
                yield from self._describe_with_ancestors(session, directory)

    def _describe_with_ancestors(self, session: str, directory: str | None) -> Iterator[seen.Described]:
        info = self._api.describe(session, directory)
        self._parents[session] = info.parent
        yield seen.Described(session, info)
        for _ in range(_MAX_ANCESTORS):
            if not (ancestor := info.parent) or ancestor in self._parents:
                return
            info = self._api.describe(ancestor, directory)
            yield seen.Described(ancestor, info)

    def _end(self, session: str) -> str | None:
        """Returns its parent."""
        self._troubled.discard(session)
        self._silences.end(session)
        return self._parents.pop(session, None)

    def _holds_back(self, ended: seen.TurnEnded, parent: str | None) -> bool:
        if ended.session in self._held_ends:
            return True
        if ended.aborted:
            self._held_ends.hold(ended, _SHUTDOWN_SECONDS)
        elif parent and parent not in self._parents:
            self._held_ends.hold(ended, _PARENT_WAKE_SECONDS)
        else:
            return False
        return True

    def _post(self, changes: Sequence[seen.SessionChange]) -> None:
        if changes:
            self._engine.post(seen.SessionsChanged(self._key, tuple(changes)))
