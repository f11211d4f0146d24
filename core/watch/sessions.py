"""One instance's sessions: whenever one may have changed, its record is read and its state is told to the engine.

Watching live, catching up after a gap and starting late all work this way.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..base.errors import TrayError
from ..base.problems import Problem, fault_text
from ..opencode.api import Api
from ..opencode.hints import Hint
from ..opencode.http import ApiError, Unreachable
from ..opencode.record.live import Live
from ..opencode.record.session_state import SETTLING_SECONDS, states_of
from ..opencode.record.shapes import Message, Record
from ..opencode.record.subagents import unheard_turns, with_unheard_turns
from ..state.messages import observations
from ..state.model import LOCAL, Generation, Instance, Request, Session, SessionInfo, SessionSource
from ..wording.names import describe
from .engine import Engine
from .live_facts import LiveFacts
from .real_paths import with_real_paths
from .records import Read, Records
from .unread_steps import UnreadSteps

# An event may have been lost. So while a turn runs we look anyway, and ever more rarely while nothing changes.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0
_THINKING_PAUSE_SECONDS = 15.0  # while models only think, and any write to their database is noticed anyway
_FRESH_SECONDS = 5
_LISTS_SECONDS = 60  # they take up to ten requests, and say little while a model only thinks
_FAULT_SECONDS = 3  # a database may be busy for a moment


class Sessions:
    """Reads one instance's sessions, on its own two threads so that it delays no other. Any thread may use it."""

    def __init__(self, instance: Instance, engine: Engine, database: Path | None, wake: Callable[[], None]) -> None:
        """Set up for one instance. `wake` must have `tick` called soon."""
        self.instance, self.facts, self.records = instance, LiveFacts(), Records(database)
        self.started = instance.started if instance.process else 0.0
        self.api: Api | None = None
        self.sight: SessionSource | None = None  # while it has no API; None if it is not followed then
        self.unread_steps = UnreadSteps()
        self._due = math.inf
        self.note_the_cost: Callable[[str, str | None, Sequence[Message]], None] = lambda *_: None
        self._key, self._engine, self._wake = instance.key, engine, wake
        self._looking = threading.Lock()
        self._changed: set[str] = set()
        self._paid: dict[str, list[Message]] = {}  # paid steps from events, kept until their session is read
        self._standalone_requests: set[str] = set()
        self._were_read: set[str] = set()  # the listed sessions whose records have been read
        self._told_sight: SessionSource | None = None
        self._failing_since: float | None = None
        self._has_reported_failure = self._needs_lists = self._has_ended = False
        self._checked = 0.0  # when we last looked without having been told to
        self._listed = 0.0  # when we last asked for the lists

    def follow(self, generation: Generation, api: Api | None) -> None:
        self.records.generation, self.facts.lists_by_folder = generation.number, generation.lists_by_folder
        self.api = api

    def can_ask_in(self, folder: str | None) -> bool:
        """Whether there is an API that can be asked about a folder without booting it."""
        return bool(self.api) and (not self.facts.lists_by_folder or not folder or folder in self.facts.folders)

    def hear(self, hint: Hint) -> None:
        """Take in a hint, and mark its session as changed. Call `look` afterwards."""
        self.facts.hear(hint)
        read = self.records.read.get(hint.session)
        is_working = read and read.shown and read.shown.activity == "working"
        if hint.kind == "speaks" and is_working:
            return  # more output from a working session changes nothing
        if hint.kind == "answered":
            self._engine.post(observations.Answered(self._key, hint.text, hint.decision))
        if hint.paid:
            self._paid.setdefault(hint.session, []).append(hint.paid)
        if hint.is_progress and is_working and read and not read.settling_since:
            if self.unread_steps.add(hint.session):
                self._wake()
        else:
            self._changed.update([hint.session] if hint.session else list(self.records.read))

    @property
    def due(self) -> float:
        """When `tick` has something to do."""
        return min(self._due, self.unread_steps.due)

    def schedule_read(self, sessions: Iterable[str] = (), with_the_lists: bool = False) -> None:
        self._changed.update(sessions)
        self._needs_lists |= with_the_lists
        self._wake()

    def active(self) -> list[str]:
        return [name for name, read in list(self.records.read.items()) if read.is_active]

    def has_caught_up(self) -> bool:
        return bool(self._failing_since) or not (self._changed or self._looking.locked())

    def catch_up(self) -> None:
        """Read every session that the engine has for it, even from an earlier tray or process. Raises ApiError."""
        self._engine.wait_until(lambda state: state.scanned, 5)  # by then the stored cursor has been read
        state = self._engine.settled()
        listed = state.instances[self._key].sessions.values() if self._key in state.instances else ()
        for session in (each for each in listed if each.is_active and each.id not in self.records.read):
            self.facts.claim_turn(session.id)
            self.facts.hear(Hint("changed", session.id, session.info.directory if self.api else None))
        self._changed.update(each.id for each in listed if not any(request.stands_alone for request in each.requests))
        self._changed.update(each.id for each in state.interrupted if each.host_key == self._key)
        self._ask_for_the_lists()
        self.look()

    def tick(self, is_a_round: bool, may_ask: bool) -> None:
        """Do what is due, on the watcher's thread. Each round judges the turns anew, since time can change a state."""
        if is_due := self._needs_lists or time.time() >= self._due:
            wants_lists = self._needs_lists or self._may_wait() or time.time() - self._listed > _LISTS_SECONDS
            self._needs_lists, self._checked = False, time.time()
            if may_ask and wants_lists:
                with contextlib.suppress(ApiError):  # the health check and the stream tell of that
                    self._ask_for_the_lists()
            self._changed.update(name for name, read in list(self.records.read.items()) if self._is_stale(read))
        self.look(self.active() if is_a_round else (), must=is_due or self.unread_steps.are_due())
        if is_a_round and any(each.is_stale(time.time()) for each in self._engine.snapshot.collisions):
            self._engine.post(observations.SessionsRead(self._key))  # the reducer drops those with any reading

    def _may_wait(self) -> bool:
        """Whether the lists may know more than the records, as of a request or of a turn that is over."""
        active = [each for each in list(self.records.read.values()) if each.is_active]
        calls = (call for each in active for message in each.record.messages[-1:] for call in message.calls)
        is_unsure = any(each.settling_since or (each.shown and each.shown.activity != "working") for each in active)
        return is_unsure or bool(self._standalone_requests) or any(call.status == "running" for call in calls)

    def _is_stale(self, read: Read) -> bool:
        """Whether to read a session again. On a lively stream, one that was just read can wait for the next look."""
        is_fresh = time.time() - read.at < _FRESH_SECONDS and time.time() - self.facts.last_heard < _FIRST_PAUSE_SECONDS
        is_watched = self.api and read.only_thinks and time.time() - read.at < _LONGEST_PAUSE_SECONDS
        return bool(read.settling_since) or (read.is_active and not is_fresh and not is_watched)

    def read_after_exit(self, was_abrupt: bool) -> None:
        """Read the recent sessions after an exit, so that a turn that had just finished is not shown as interrupted."""
        self._changed.update(name for name, read in list(self.records.read.items()) if read.is_recent)
        if not was_abrupt:
            self.facts.hear(Hint("closed", time=time.time()))
        self._has_ended = True
        self.look()

    def _ask_for_the_lists(self) -> None:
        if api := self.api:
            asked, folders = time.time(), self.facts.folders
            self._listed = asked
            self._changed.update(self.facts.apply_lists(api.activity_hints(sorted(folders)), asked, folders))

    def look(self, unchanged: Sequence[str] = (), must: bool = False) -> None:
        """Reads the sessions that may have changed, and judges them and `unchanged` anew."""
        has_a_new_sight = not self.api and self.sight != self._told_sight
        if not (self._changed or unchanged or has_a_new_sight or must):
            return
        if not self._looking.acquire(timeout=1 if self._has_ended else -1):
            return
        try:
            sight = None if self.api else self.sight
            # With the unread steps, so that nothing is judged by a record that we know to be behind.
            changed = {self._changed.pop() for _ in range(len(self._changed))} | self.unread_steps.take()
            was_read, gone = self._read(changed)
            self._post_states({*was_read, *unchanged}, gone)
            if sight and sight != self._told_sight and not self._has_ended:
                self._engine.post(observations.SessionSourceChanged(self._key, sight))
            self._told_sight = sight
            self._plan_the_next_look()
        finally:
            self._looking.release()

    def _read(self, changed: set[str]) -> tuple[set[str], list[str]]:
        """Read the changed sessions and their families. Returns those that were read, and those that were deleted."""
        state, waiting = (
            self._engine.snapshot,
            list(changed - {each.session for each in self.facts.sessionless_requests()}),
        )
        listed = state.instances[self._key].sessions if self._key in state.instances else {}
        done, gone, faults = set[str](), [], {}
        while waiting:
            if (name := waiting.pop()) in done or name in self._standalone_requests:
                continue
            done.add(name)
            old = self.records.read.get(name)
            known = old.record.head.info if old else listed.get(name, Session(name)).info
            folder, prompt = self.facts.folder_of(name) or known.directory, old and _latest_prompt(old.record)
            try:
                read = self.records.refresh(
                    name, self.api if self.can_ask_in(folder) else None, folder, state.cursor.of(name)
                )
                if read and not old:
                    relatives = [*filter(None, [read.record.head.info.parent]), *read.store.subagents(name)]
                    relatives += [each.id for each in listed.values() if each.info.parent == name]
                    waiting += [each for each in relatives if each not in self.records.read]
                if read and (parent := read.record.head.info.parent) and _latest_prompt(read.record) != prompt:
                    waiting.append(parent)  # whose record says whether it has asked for this turn
            except TrayError as error:
                faults[name] = error
                continue
            self._note_the_cost_of(name, read, folder)
            if read:
                continue
            if old or (name in listed and self._was_deleted(listed[name], folder)):
                gone.append(name)
            elif not self.api and self.facts.is_running(name):
                faults[name] = TrayError(f"It is in a turn that {self.records.database} does not have. Look at it.")
        self._changed.update(faults)
        self._were_read = {name for name in listed if name in self._were_read or name in self.records.read}
        self._report_read_failure(
            next((each for each in faults.values() if not isinstance(each, Unreachable)), None), bool(faults)
        )
        return done, gone

    def _note_the_cost_of(self, session: str, read: Read | None, folder: str | None) -> None:
        steps, since = self._paid.pop(session, []), self._engine.snapshot.cursor.of(session)
        if read:
            head = read.record.head
            own = (each for each in read.record.messages if each.created >= head.created)
            steps, folder = [each for each in own if (each.completed or 0) > since], head.info.directory
        if paid := [each for each in steps if each.cost or any(each.tokens)]:
            self.note_the_cost(session, folder, paid)

    def _was_deleted(self, session: Session, folder: str | None) -> bool:
        """Whether a session that was not found has been deleted. An inherited one may be in another database."""
        has_looked = self.can_ask_in(folder) or (self.records.database and self.records.database.exists())
        return bool(has_looked) and (session.is_active or session.since > self.started or session.id in self._were_read)

    def _report_read_failure(self, error: Exception | None, is_failing: bool) -> None:
        self._failing_since = (self._failing_since or time.time()) if is_failing else None
        is_lasting = error is not None and time.time() - (self._failing_since or 0) > _FAULT_SECONDS
        if is_lasting != self._has_reported_failure:
            self._has_reported_failure, what = is_lasting, f"Reading the sessions of {describe(self.instance).lower()}"
            problems = [Problem(fault_text(what, error), blinding=True)] if error and is_lasting else []
            self._engine.report(f"sessions {self._key}", *problems)

    def close(self) -> None:
        self._report_read_failure(None, False)

    def _post_states(self, names: set[str], gone: list[str]) -> None:
        families, state = self.records.families(), self._engine.snapshot
        listed = state.instances[self._key].sessions if self._key in state.instances else {}
        records = {name: read.record for name, read in self.records.read.items()}
        logged = self.facts.logged_requests(records, self.instance.allows_by_itself)
        own, alone = list(self._standing_alone(gone)), []
        for family in sorted(families.values(), key=lambda family: max(each.record.written for each in family)):
            if not any(each.record.id in names for each in family):
                continue
            news = [
                session
                for read in family
                if read.record.id in names or read.is_active or read.record.id not in listed or read is family[-1]
                for session in self._judge(read, family, logged, is_listed=read.record.id in listed)
            ]
            if news and any(each.ran_here for each in family):
                own += news
            elif news:
                alone.append(observations.SessionsRead(self._key, tuple(news), ran_here=False))
        for report in [observations.SessionsRead(self._key, tuple(own), tuple(gone))] * bool(own or gone) + alone:
            self._engine.post(report)
        self.records.forget_the_idle(families)

    def _judge(
        self, read: Read, family: Sequence[Read], logged: Sequence[Request], is_listed: bool
    ) -> Sequence[Session]:
        """Work out a session's states, and return those that the engine does not have yet."""
        record, state = read.record, self._engine.snapshot
        others = [each for each in family if each is not read]
        calls = (call for each in others for message in each.record.messages for call in message.calls)
        folder = self.facts.folder_of(record.id) or record.head.info.directory
        can_ask = self.can_ask_in(folder) or bool(self.api and self.facts.is_listed(record.id))
        base = Live(
            self.started,
            can_ask=can_ask,
            subagents_ended_for=min(
                (0 if each.is_active else time.time() - each.changed for each in others), default=math.inf
            ),
            was_left_by_its_parent=not can_ask
            and any(
                call.subagent == record.id and not call.job and (call.ended or 0) >= record.written for call in calls
            ),
            told_at=max(state.cursor.sessions.get(record.id, 0.0), read.alarm_at),  # the engine may be behind
        )
        live = self.facts.live(record, read.changed, base, logged)
        if read.is_first and live.idle_for is not None:  # we were not there to see since when
            live = replace(live, idle_for=live.unchanged_for)
        if not self.instance.process:  # we know of no other that could have run it
            live = replace(live, guessed_up_to=math.inf)
        if self.instance.allows_by_itself:  # its requests reach nobody
            live = replace(live, asked_calls=(), logged_asks=())
        if self._has_ended:
            live = replace(live, unchanged_for=max(live.unchanged_for, SETTLING_SECONDS), has_ended=True)
        states = states_of(record, live, state.settings.sessions, state.cursor.of(record.id))
        was_its_own, read.ran_here = read.ran_here, states.ran_here
        read.settling_since = max(read.changed, read.settling_since or time.time()) if states.is_settling else 0.0
        if not (sessions := states.sessions):
            return ()
        if read is not family[-1]:
            parent = self.records.read[record.head.info.parent or record.id]
            read.unheard = unheard_turns(sessions, record, parent.record, self.started)
        else:
            unheard = [turn for each in others for turn in each.unheard]
            sessions = with_unheard_turns(sessions, unheard, record, state.cursor.of(record.id))
        adopted = tuple(each.since for each in sessions if each.work.subagent)
        if is_listed and (sessions[-1], adopted, read.ran_here) == (read.shown, read.adopted, was_its_own):
            return ()
        read.shown, read.adopted = sessions[-1], adopted
        is_an_orphan = read is family[-1] and record.head.info.parent
        sessions = list(map(with_real_paths, sessions)) if self.instance.machine == LOCAL else sessions
        return [replace(each, info=replace(each.info, parent=None)) if is_an_orphan else each for each in sessions]

    def _standing_alone(self, gone: list[str]) -> Iterator[Session]:
        """A stand-in session for each new request that has none. Adds the answered ones to `gone`."""
        hints = {each.session: each for each in self.facts.sessionless_requests()}
        gone += self._standalone_requests - hints.keys()
        for name, hint in hints.items():
            if name not in self._standalone_requests and hint.request:
                info = SessionInfo(title=hint.text, directory=hint.directory)
                yield Session(name, info, "working", requests=(hint.request,))
        self._standalone_requests = set(hints)

    def _plan_the_next_look(self) -> None:
        def backing_off(since: float, first: float, growth: float) -> float:
            return since + max(first, growth * (self._checked - since))

        active = [each for each in self.records.read.values() if each.is_active]
        urgent = [self._failing_since, *(each.settling_since for each in active)]
        dues = [backing_off(since, SETTLING_SECONDS, 1.5) for since in urgent if since]
        if active or self._standalone_requests:
            last_news = max([self.facts.last_heard, *(each.changed for each in active)])
            only_think = self.api and not self._may_wait() and all(each.only_thinks for each in active)
            first = _THINKING_PAUSE_SECONDS if only_think else _FIRST_PAUSE_SECONDS
            dues += [backing_off(last_news, first, 3), self._checked + _LONGEST_PAUSE_SECONDS]
        earlier, self._due = self._due, min(dues, default=math.inf)
        if self._due < earlier:
            self._wake()


def _latest_prompt(record: Record) -> str | None:
    return next((each.id for each in reversed(record.messages) if each.kind == "prompt"), None)
