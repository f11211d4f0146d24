"""The records of one instance's sessions, as last read: from its database, or else through its API."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ..opencode import stores
from ..opencode.api import Api
from ..opencode.database import Unreadable
from ..opencode.record import reading
from ..opencode.record.reading import Store
from ..opencode.record.shapes import Record
from ..opencode.stored_sessions import StoredSessions
from ..state.model import Session

_IDLE_FAMILIES_KEPT = 8
_SHUTDOWN_SECONDS = 5
_MAX_ANCESTORS = 20


class Read(Struct):
    record: Record
    store: Store
    at: float
    changed: float  # when its latest turn last did, by our clock
    is_first: bool = True  # it has not changed since we first read it
    shown: Session | None = None
    unheard: tuple[Session, ...] = ()  # on a subagent: the ends of its turns that its parent did not ask for
    adopted: tuple[float, ...] = ()  # on a root: the times of those that were last posted as its own
    ran_here: bool = False
    settling_since: float = 0.0  # while its turn may be over, which only time or a list can tell

    @property
    def is_active(self) -> bool:
        return bool(self.settling_since or (self.shown and self.shown.is_active))

    @property
    def only_thinks(self) -> bool:
        """Whether it has no call open, and its next one will show in a database."""
        return bool(self.shown and not self.shown.work.calls) and not isinstance(self.store, Api)

    @property
    def alarm_at(self) -> float:
        """When its turn failed or was cut off, if that is what was last shown."""
        return self.shown.since if self.shown and self.shown.ending in ("failed", "cut_off") else 0.0

    @property
    def is_recent(self) -> bool:
        """Whether it is active or has just changed, so that an abort may yet prove to be part of a shutdown."""
        return self.is_active or time.time() - self.changed < _SHUTDOWN_SECONDS


class Records:
    """A cache of one instance's records. It is for one thread at a time, but any may look into `read`."""

    def __init__(self, database: Path | None) -> None:
        self.database = database
        self.generation: int | None = None
        self.read: dict[str, Read] = {}

    def refresh(self, session: str, api: Api | None, directory: str | None, since: float) -> Read | None:
        """Read a session again. None if it is not to be found. Raises TrayError if that cannot be told."""
        old, now = self.read.get(session), time.time()
        for store in self._stores(session, old, api):
            earlier = old.record if old and type(old.store) is type(store) else None
            try:
                record = reading.read(store, session, directory, since, earlier)
            except Unreadable:
                if not api:
                    raise
                store, record = api, reading.read(api, session, directory, since)
            if record:
                break
        else:
            self.read.pop(session, None)
            return None
        if not old:
            read = self.read[session] = Read(record, store, now, min(now, record.written))
            return read
        if _progress_of(record) != _progress_of(old.record):
            is_by_our_clock = self.database and record.written > old.record.written
            old.changed, old.is_first = min(now, record.written) if is_by_our_clock else now, False
        old.record, old.store, old.at = record, store, now
        return old

    def may_be_behind(self, session: str, has_events: bool) -> bool:
        """Whether a write to the database may have been to this session. Any thread may ask. Raises Unreadable."""
        read = self.read.get(session)
        if read and isinstance(store := read.store, StoredSessions) and (has_events or store.stamps_cover_the_parts):
            return store.has_other_stamps_than(read.record)
        return True

    def _stores(self, session: str, old: Read | None, api: Api | None) -> Iterator[Store]:
        if old and old.record.messages and not isinstance(old.store, Api):
            yield old.store
            return
        if self.database:
            try:
                found = stores.find(self.database, self.generation, session)
            except Unreadable:
                if not api:
                    raise
            else:
                yield from found[:1] if found else ()
        yield from [api] if api else ()

    def root_of(self, session: str) -> str:
        for _ in range(_MAX_ANCESTORS):
            if (parent := self.read[session].record.head.info.parent) not in self.read or not parent:
                break
            session = parent
        return session

    def families(self) -> dict[str, list[Read]]:
        """Group the sessions by their root, which comes last in each group, after its subagents."""
        grouped: dict[str, list[Read]] = {}
        for name, read in self.read.items():
            grouped.setdefault(self.root_of(name) if read.record.head.info.parent else name, []).append(read)
        return {root: sorted(family, key=lambda each: each.record.id == root) for root, family in grouped.items()}

    def forget_the_idle(self, families: dict[str, list[Read]]) -> None:
        idle = [family for family in families.values() if not any(each.is_active for each in family)]
        for family in sorted(idle, key=lambda family: family[-1].changed)[:-_IDLE_FAMILIES_KEPT]:
            for read in family:
                self.read.pop(read.record.id, None)


def _progress_of(record: Record) -> object:
    """A value that changes when a session makes progress. A new title, or a look at the session, is none."""
    return (
        record.written,
        record.head.undone_from,
        next((each.calls for each in reversed(record.messages) if each.is_a_step), ()),
    )
