"""Noticing writes to OpenCode's databases, for the changes that no event and no line of the log has told of.

A database does not say which process has written to it. A turn that none claims goes to the likeliest.
"""

import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ..opencode import database, stores
from ..opencode.record.reading import SESSIONS_READ_LATE
from ..opencode.record.shapes import Message, SessionRow
from .engine import Engine
from .sessions import Sessions

# How long an event gets before the lists are asked for, and the log before we guess.
_EVENT_SECONDS, _LOG_SECONDS = 1.0, 2.5
# Between looks at a database whose agents are at work, if their events or logs say so anyway.
_BUSY_SECONDS = 4.0
_PENDING_INSTANCE_SECONDS = 10  # how long to wait for an instance that is not reached yet, and may be the owner


class Spending(Protocol):
    def note(self, session: str, directory: str | None, steps: Sequence[Message]) -> None: ...

    def note_the_database(self, path: Path) -> None: ...


class _Watched:
    """What is known of one database path, with the opencode-CHANNEL.db files beside it."""

    def __init__(self) -> None:
        self.hosts: list[Sessions] = []
        self.stamps: object = None
        self.read_up_to = math.inf
        self.rows: dict[str, object] = {}
        self.unclaimed: dict[str, float] = {}  # when each was written to
        self.asked_about: set[str] = set()
        self.joined = 0.0
        self.rests_until = 0.0  # by time.monotonic


class Databases:
    """Watches the databases, and gives each write to an instance. Any thread may use it."""

    def __init__(self, engine: Engine) -> None:
        self.spent: Spending | None = None  # only the tray keeps count
        self._engine = engine
        self._lock = threading.Lock()
        self._watched: dict[Path, _Watched] = {}
        self._files: dict[Path, list[Path]] = {}

    def track_spending_of(self, host: Sessions) -> None:
        if self.spent and host.records.database:
            host.note_the_cost = self.spent.note
            self.spent.note_the_database(host.records.database)

    def add(self, host: Sessions) -> None:
        """Watch an instance's database. Call it again after a gap in the instance's events."""
        assert host.records.database
        with self._lock:
            watched = self._watched.setdefault(host.records.database, _Watched())
            watched.hosts = [*(each for each in watched.hosts if each is not host), host]
            watched.read_up_to = min(watched.read_up_to, host.started)
            watched.stamps, watched.joined, watched.rests_until = None, time.time(), 0.0

    def remove(self, host: Sessions) -> None:
        with self._lock:
            for watched in self._watched.values():
                watched.hosts = [each for each in watched.hosts if each is not host]
            self._watched = {path: each for path, each in self._watched.items() if each.hosts}

    def files(self) -> list[str]:
        with self._lock:
            return [f"{file}-wal" for path in self._watched for file in self._files.get(path) or [path]]

    def have_caught_up(self) -> bool:
        with self._lock:
            return not any(each.unclaimed or each.stamps is None for each in self._watched.values())

    def needs_polling(self) -> bool:
        with self._lock:
            is_resting = any(each.rests_until for each in self._watched.values())
        return is_resting or not self.have_caught_up()

    def poll(self, for_the_exit_of: Sessions | None = None) -> None:
        with self._lock:
            for path, watched in self._watched.items():
                if for_the_exit_of and for_the_exit_of not in watched.hosts:
                    continue
                try:
                    if for_the_exit_of or time.monotonic() >= watched.rests_until:
                        watched.rests_until = 0.0
                        self._notice_the_writes(path, watched)
                    self._find_the_owners(path, watched, for_the_exit_of)
                except database.Unreadable:
                    watched.unclaimed = {}  # whoever reads a session tells of that, and the next write is a new try

    def _notice_the_writes(self, path: Path, watched: _Watched) -> None:
        files = self._files[path] = database.channel_databases(path)
        now, stamps = time.time(), list(map(database.stamps_of, files))
        if stamps == watched.stamps:
            return
        watched.stamps, state = stamps, self._engine.snapshot
        instances = ((host, state.instances.get(host.instance.key)) for host in watched.hosts)
        holders = {
            name: host
            for host, instance in instances
            for name, session in (instance.sessions.items() if instance else ())
            if not session.info.parent
        }
        written: dict[str, float] = {}
        rows: dict[str, object] = {}
        for store in stores.stores_at(path, None):
            written.update(store.written_since(watched.read_up_to))
            rows = {**(store.rows_of(list(holders)) if holders else {}), **rows}
        latest = sorted(written.items(), key=lambda pair: pair[1])
        unheard = [pair for pair in latest if not _is_claimed(*pair, watched.hosts)]
        watched.unclaimed.update(unheard[-SESSIONS_READ_LATE:])
        watched.read_up_to = now - _EVENT_SECONDS  # a row has its time before it is committed
        for name, host in holders.items():
            if watched.rows.get(name, ()) != rows.get(name):
                host.schedule_read([name])
        watched.rows = {name: rows.get(name) for name in holders}
        for host in watched.hosts:
            is_quiet = now - host.facts.last_heard > _EVENT_SECONDS and not host.unread_steps
            active = host.active() if is_quiet or not host.api else []
            if behind := [name for name in active if host.records.may_be_behind(name, has_events=bool(host.api))]:
                host.schedule_read(behind)
        if any(each.api and each.active() for each in watched.hosts) and all(map(_tells_of_itself, watched.hosts)):
            watched.rests_until = time.monotonic() + _BUSY_SECONDS

    def _find_the_owners(self, path: Path, watched: _Watched, leaving: Sessions | None) -> None:
        now, state = time.time(), self._engine.snapshot
        has_pending_instance = now - watched.joined < _PENDING_INSTANCE_SECONDS and any(
            each.sight == "pending" and each.process and each.is_responsive for each in state.instances.values()
        )
        for name, written in list(watched.unclaimed.items()):
            if _is_claimed(name, written, watched.hosts):
                del watched.unclaimed[name]
            elif now - written > _EVENT_SECONDS or leaving:
                hosts = _likely_owners(path, name, written, watched.hosts)
                is_due = now - written > _LOG_SECONDS and not has_pending_instance
                if is_due or (leaving and hosts[:1] == [leaving]):
                    del watched.unclaimed[name]
                    for host in hosts[:1]:
                        host.facts.claim_turn(name, written)
                    holders = (each for each in watched.hosts if name in _listed_by(each, self._engine))
                    for host in {*hosts[:1], *holders}:
                        host.schedule_read([name])
                elif name not in watched.asked_about:
                    watched.asked_about.add(name)
                    for host in _hosts_to_ask(path, name, watched.hosts):
                        host.schedule_read(with_the_lists=True)
        watched.asked_about &= watched.unclaimed.keys()


def _tells_of_itself(host: Sessions) -> bool:
    return bool(host.api) or host.sight == "log"


def _listed_by(host: Sessions, engine: Engine) -> Sequence[str]:
    instance = engine.snapshot.instances.get(host.instance.key)
    return list(instance.sessions) if instance else []


def _is_claimed(session: str, written: float, hosts: Sequence[Sessions]) -> bool:
    reads = (host.records.read.get(session) for host in hosts)
    return any(read and read.ran_here and (read.at > written or read.is_active) for read in reads)


def _hosts_to_ask(path: Path, session: str, hosts: Sequence[Sessions]) -> list[Sessions]:
    found = stores.find(path, None, session)
    return [each for each in hosts if each.api and found and _may_have_its_folder(each, found[1])]


def _likely_owners(path: Path, session: str, written: float, hosts: Sequence[Sessions]) -> list[Sessions]:
    """The instances that may have written to a session, the likeliest first."""
    ranked = []
    for generation in {each.records.generation for each in hosts}:
        if not (found := stores.find(path, generation, session)):
            continue
        store, head = found
        latest = [each for each in store.messages(session, None, 6, {}) if each.kind != "note"][-1:]
        is_over = all(each.ending for each in latest)
        ranked += [
            (_likelihood(host, session, head, written), host)
            for host in hosts
            if host.records.generation == generation and host.started < written and _may_have_its_folder(host, head)
            if written < host.facts.log_is_whole_since and head.is_from_a_script == _runs_scripts(host)
            if is_over or not host.can_ask_in(head.info.directory)  # or its lists would have had it
        ]
    return [host for _, host in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _runs_scripts(host: Sessions) -> bool:
    return host.instance.kind == "run"


def _may_have_its_folder(host: Sessions, head: SessionRow) -> bool:
    instance, facts = host.instance, host.facts
    if head.info.directory in facts.folders or head.info.directory == instance.directory:
        return True
    knows_its_folders = facts.log_is_whole_since <= host.started or (host.api and not facts.lists_by_folder)
    return not (knows_its_folders or instance.kind in ("tui", "run") or instance.teammate)


def _likelihood(host: Sessions, session: str, head: SessionRow, written: float) -> tuple[float, ...]:
    who, read = host.instance.teammate, host.records.read
    return (
        head.info.parent in read,
        written < host.facts.listening_since or not host.api,
        session in read,
        (head.info.title == f"{who.name}@{who.team}") - 0.5 if who else 0,
        head.info.directory in host.facts.folders,
        head.info.directory == host.instance.directory,
        host.started,
    )
