"""Finding the events that another machine's tray has missed. The history is the journal, so it outlasts the monitor."""

import time
import zlib
from collections.abc import Sequence

from msgspec.structs import replace

from ...machines.links import THIS_MONITOR
from ...state.model.events import Event
from ...wording.events import text_of
from ..storage import history

_WAS_DOWN = "Its monitor started anew, as after a reboot or when a tray there starts or quits. Events may be missing."
_TOO_MANY = "More happened there than its history holds, so the oldest events are missing."
_LATEST_WRITTEN, _CHECKSUM_LENGTH = 1000, 8

Entry = tuple[Event, str]  # with the cursor that follows it


def entry_of(event: Event) -> Entry:
    return event, _cursor(_mark_of(event))


def catch_up(cursor: str | None, written: Sequence[Event], recent: Sequence[Event]) -> tuple[list[Entry], str]:
    """The events after a cursor, and the cursor before them. `recent` may not have reached the history yet."""
    written = [each for each in written if not each.machine]
    known = set(map(_mark_of, written[-_LATEST_WRITTEN:]))
    unwritten = next((at for at in range(len(recent), 0, -1) if _mark_of(recent[at - 1]) in known), 0)
    journal = [*written, *recent[unwritten:]]
    if cursor is None:
        return [], _cursor(_mark_of(journal[-1]) if journal else "")
    run, _, mark = cursor.partition("-")
    found = (at for at in range(len(journal), 0, -1) if _mark_of(journal[at - 1]) == mark)
    # A monitor that is killed may have sent an event that it never wrote.
    older = (at for at in range(len(journal), 0, -1) if journal[at - 1].time <= mark[:-_CHECKSUM_LENGTH])
    position = next(found, 0) or next(older, 0)
    gaps = [_WAS_DOWN] * (run != THIS_MONITOR) or [_TOO_MANY] * bool(mark and not position)
    before = _cursor(_mark_of(journal[position - 1]) if position else "")
    missed = (entry_of(_without_our_sentence(each)) for each in journal[position:])
    return [*((history.gap(0, text, time.time()), before) for text in gaps), *missed], cursor


def _without_our_sentence(event: Event) -> Event:
    """The other machine makes its own, which names this one."""
    return bare if text_of(bare := replace(event, text="")) == event.text else event


def _cursor(mark: str) -> str:
    """A cursor names the monitor that gave it, and the last event."""
    return f"{THIS_MONITOR}-{mark}"


def _mark_of(event: Event) -> str:
    """What tells an event from any other, and stays the same in the history."""
    details = (getattr(event, name, None) for name in ("instance", "session", "name", "request", "tool", "files"))
    return f"{event.time[:40]}{zlib.crc32(ascii((type(event).__name__, *details)).encode()):08x}"
