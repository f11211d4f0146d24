"""Between a server's events and the engine. It belongs to the stream's thread.

It passes on only what can change the state, which a flood of output rarely does, and adds what an event lacks.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from ..opencode.api import Api, LastMessage
from ..opencode.http import ApiError, Refused, Unexpected
from ..state import observations as seen
from ..state.model import Session, SessionInfo
from ..state.reduce_sessions import MAX_SESSIONS
from ..state.views import unread
from .engine import Engine
from .held_ends import HeldEnds
from .silences import Silences

_MAX_ANCESTORS = 20
# A background subagent's result starts its parent again, so the tree may not be done yet.
_PARENT_WAKE_SECONDS = 2
# A terminal that is told to stop aborts its turns and closes the stream. Its exit must find them running.
HELD_ABORT_SECONDS = 0.3
# A turn that ended while we were catching up is also in the new stream, and must not finish twice.
_REPLAY_SECONDS = 1


class Turns:
    def __init__(self, key: str, api: Api, engine: Engine, silences: Silences) -> None:
        self._key, self._api, self._engine, self._silences = key, api, engine, silences
        self._parents: dict[str, str | None] = {}  # of each session that is in a turn
        self._troubled: set[str] = set()
        # In these, 1.x may end the turn with no word of why: after a rejection, or an abort during a retry.
        self._may_end_early: set[str] = set()
        self._not_speaking: set[str] = set()  # nor does it tell of an abort that comes between two steps
        self._last_call: dict[str, seen.Progress] = {}
        self._held_ends = HeldEnds(self._post)
        self._missed_ends = HeldEnds(self._post)

    def pass_on(self, changes: Sequence[seen.SessionChange], directory: str | None) -> None:
        if len(changes) == 1 and isinstance(changes[0], seen.Output):  # as nearly all are
            self._post(changes if self._ends_a_trouble(changes[0].session) else ())
            return
        for change in changes:
            self._silences.heard(change.session)
        self._post(list(self._sifted(changes, directory)))

    def start_afresh(self, going_on: Sequence[seen.SessionChange], may_ask: Callable[[Session], bool]) -> None:
        """From the server's list of every running turn and open request. `may_ask` says of which it is safe."""
        still_running = {change.session for change in going_on}
        state = self._engine.settled()
        instance = state.instances.get(self._key)
        sessions = instance.sessions.values() if instance else ()
        over = (each for each in sessions if each.is_active and each.id not in still_running and may_ask(each))
        missed = {each.id: end for each in over if (end := self._missed_end(each, self._last_message(each)))}
        for session in self._parents.keys() - still_running:
            self._end(session)
        self._parents = {}
        failed = (each for each in sessions if each.activity == "failed" and each.id not in still_running)
        mended = [seen.Deleted(each.id) for each in failed if may_ask(each) and self._has_been_mended(each)]
        recalled = [each for each in sessions if each.activity != "idle" and each.info.tokens is None and may_ask(each)]
        taken_up = []
        for cut_off in state.interrupted:
            if cut_off.id in still_running or not may_ask(resumed := Session(cut_off.id, cut_off.info)):
                continue
            if not (last := self._last_message(resumed)):
                continue
            # 2.x's service takes them up by itself, and may be done before we have connected.
            has_run_here = instance and cut_off.host_key == self._key and last.created > instance.started
            if has_run_here and (end := self._missed_end(resumed, last)):
                missed[resumed.id] = end
                taken_up.append(resumed)
            elif last.finished_its_turn:
                mended.append(seen.Deleted(resumed.id))
        changes = (
            *(seen.Described(each.id, each.info) for each in taken_up),
            *self._described([*recalled, *taken_up]),
            *self._sifted(self.with_their_progress(going_on), None),
            *map(seen.TurnStarted, missed),
            *mended,
        )
        self._engine.post(seen.SessionsChanged(self._key, changes, complete=True))
        for session, end in missed.items():
            self._missed_ends.hold(session, end, _REPLAY_SECONDS)

    def _described(self, sessions: Iterable[Session]) -> Iterator[seen.Described]:
        """An earlier tray's record has their titles, but not their cost."""
        for each in sessions:
            with contextlib.suppress(Refused, Unexpected):
                yield seen.Described(each.id, self._api.describe(each.id, each.info.directory))

    def with_their_progress(self, going_on: Sequence[seen.SessionChange]) -> list[seen.SessionChange]:
        """For turns that began before we listened."""
        folders = {each.session: each.info.directory for each in going_on if isinstance(each, seen.Described)}
        running = dict.fromkeys(each.session for each in going_on if isinstance(each, seen.TurnStarted))
        return [*going_on, *(change for each in running for change in self._read_so_far(each, folders.get(each)))]

    def _read_so_far(self, session: str, directory: str | None) -> Sequence[seen.SessionChange]:
        changes = self._read_turn(session, directory)
        read = next(iter(changes), None)
        instance = self._engine.snapshot.instances.get(self._key)
        started = instance.started if instance and instance.process else 0
        # A step that the last process left unfinished looks like one that runs.
        if not isinstance(read, seen.TurnRead) or read.latest_step < started:
            return ()
        # A queued prompt may yet keep it going.
        return [replace(read, began=max(read.began, started), ended=None), *changes[1:]]

    def _read_turn(self, session: str, directory: str | None) -> Sequence[seen.SessionChange]:
        with contextlib.suppress(Refused, Unexpected):
            return self._api.read_turn(session, directory)
        return ()

    def find_unseen_failures(self, directories: Iterable[str]) -> None:
        """Of turns that began and failed while no tray ran; and any such turn that outdates an unread result."""
        state = self._engine.settled()
        if not (instance := state.instances.get(self._key)) or not state.watched_until:
            return
        since = max(state.watched_until, instance.started if instance.process else 0)
        others = (each for each in state.instances.values() if each.key != self._key)
        shared = {each.directory for each in others if not (each.kind == "tui" and each.generation.terminal_is_client)}
        with contextlib.suppress(Refused, Unexpected):
            for session, info in self._api.used_since(since, directories).items():
                if instance.sessions.get(session, Session(session)).activity != "idle" or info.directory in shared:
                    continue
                last = self._api.last_message(session, info.directory)
                if last and last.failure is not None and last.created > since:
                    self._post([seen.Described(session, info), seen.Errored(session, last.failure)])
                elif last and (result := unread(state, session)) and last.created > max(since, result.time):
                    end = self._missed_end(Session(session, info), last) or [seen.TurnEnded(session, aborted=True)]
                    self._post([seen.TurnStarted(session)])
                    self._post(end)

    def _last_message(self, session: Session) -> LastMessage | None:
        with contextlib.suppress(Refused, Unexpected):
            return self._api.last_message(session.id, session.info.directory)
        return None

    def _has_been_mended(self, failed: Session) -> bool:
        """By a turn that we did not see."""
        last = self._last_message(failed)
        return last is not None and last.created > failed.failed_at and last.failure is None

    def _missed_end(self, session: Session, last: LastMessage | None) -> Sequence[seen.SessionChange]:
        """How its turn ended while the stream was broken, as after a sleep. Nothing, unless that is news."""
        if last and last.failure is not None:
            return [seen.Errored(session.id, last.failure), seen.TurnEnded(session.id)]
        if last and last.finished_its_turn:
            progress = self._read_turn(session.id, session.info.directory)
            return [seen.Output(session.id), *progress, seen.TurnEnded(session.id)]  # output clears earlier trouble
        return ()

    def has_told_of_the_missed_ends(self) -> bool:
        """Any thread may ask."""
        return not self._missed_ends

    def stream_broke(self) -> None:
        self._held_ends.drop_all()
        self._missed_ends.drop_all()

    def _sifted(self, changes: Iterable[seen.SessionChange], directory: str | None) -> Iterator[seen.SessionChange]:
        for change in changes:
            session = change.session
            match change:
                case seen.Output() if not self._ends_a_trouble(session):
                    continue
                case seen.Described(info=info):
                    directory = info.directory or directory
                case seen.CallBegan() | seen.CallEnded() if session in self._parents:
                    self._not_speaking.add(session)
                    if change == self._last_call.get(session):  # 1.x repeats it with each piece of output
                        continue
                    self._last_call[session] = change
                case seen.TurnRead():
                    self._last_call.pop(session, None)
                case seen.Prompted() | seen.Compacting() if (
                    session not in self._parents
                ):  # it comes before its turn, and may be new to us
                    yield seen.Described(session, SessionInfo(directory=directory))
                case seen.TurnStarted() if session in self._parents:
                    continue
                case seen.TurnStarted():
                    yield from self._begin(session, directory)
                case seen.Asked(request=request):
                    yield from self._begin(session, directory)
                    self._may_end_early.add(session)
                    change = replace(change, request=self._api.completed(request, directory))
                case seen.Retrying() if session in self._parents:
                    self._troubled.add(session)
                    self._may_end_early.add(session)
                case seen.Errored() if session in self._parents:
                    # 1.x stores the error only after the turn's end. Until then its message looks aborted.
                    self._troubled.add(session)
                    self._may_end_early.discard(session)
                    self._not_speaking.discard(session)
                case seen.TurnEnded() | seen.Deleted():
                    if change == seen.TurnEnded(session) and self._has_ended_early(session, directory):
                        change = seen.TurnEnded(session, aborted=True)
                    parent = self._end(session)
                    if isinstance(change, seen.TurnEnded) and self._holds_back(change, parent):
                        continue
            yield change

    def _ends_a_trouble(self, speaker: str) -> bool:
        """Takes note of its output, which otherwise changes nothing."""
        was_troubled = self._silences.spoke(speaker) or speaker in self._troubled
        self._not_speaking.discard(speaker)
        self._troubled.discard(speaker)
        return was_troubled

    def _begin(self, session: str, directory: str | None) -> Iterator[seen.SessionChange]:
        if session in self._parents or len(self._parents) >= MAX_SESSIONS:
            return
        self._parents[session] = None
        self._not_speaking.add(session)
        self._silences.begin(session)
        self._missed_ends.take(session)  # the stream is about to tell of it itself
        yield from self._held_ends.take(session)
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

    def _has_ended_early(self, session: str, directory: str | None) -> bool:
        is_in_doubt = session in self._may_end_early or session in self._not_speaking
        if is_in_doubt and not self._api.says_why_a_turn_ended:
            with contextlib.suppress(ApiError):
                last = self._api.last_message(session, directory)
                return last is not None and last.was_cut_short
        return False

    def _end(self, session: str) -> str | None:
        """Returns its parent."""
        self._troubled.discard(session)
        self._may_end_early.discard(session)
        self._not_speaking.discard(session)
        self._last_call.pop(session, None)
        self._silences.end(session)
        return self._parents.pop(session, None)

    def _holds_back(self, ended: seen.TurnEnded, parent: str | None) -> bool:
        if ended.session in self._held_ends or ended.session in self._missed_ends:
            return True
        if ended.aborted:
            self._held_ends.hold(ended.session, [ended], HELD_ABORT_SECONDS)
        elif parent and parent not in self._parents:
            self._held_ends.hold(ended.session, [ended], _PARENT_WAKE_SECONDS)
        else:
            return False
        return True

    def _post(self, changes: Sequence[seen.SessionChange]) -> None:
        if changes:
            self._engine.post(seen.SessionsChanged(self._key, tuple(changes)))
