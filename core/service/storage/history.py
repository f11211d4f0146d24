"""The bounded history of events: a version line, then one event a line.

Each machine has files of its own, so none can push out another's events. Each write to another machine's ends with a
line that holds its cursor, so the two agree however the tray ends.
"""

import contextlib
import functools
import heapq
import itertools
import operator
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...base import paths, spare
from ...base.errors import TrayError, explain
from ...base.files import change_stamp, read_tail, retry_if_locked, write_atomically
from ...base.logs import MAX_BYTES, append_line, older
from ...base.remarks import remark
from ...base.stored import Header, TooNew
from ...base.text import count, printable
from ...state.model import MACHINE_NAME, public_machine_of
from ...state.model.events import Event, EventsDropped, SessionFailed, about
from ...state.model.far_names import for_its_machine, from_machine
from ...wording.events import text_of

AT_ONCE = 20  # so many of the longest events still fit in one file
_VERSION = 1
_HEADER = b'{"format":"opencode-tray-history","version":%d}\n' % _VERSION
_CURSOR = '{"cursor":'
_FOLLOW_SECONDS = 0.2
_ASIDE_BYTES = MAX_BYTES - 1024  # with room for a gap, a cursor and the version line
_LATEST_MOMENT = 32e9  # Windows has no local time after the year 3000
_decoder = msgspec.json.Decoder(Event)


class Batch(msgspec.Struct, frozen=True):
    """Events of one machine that are written all or none."""

    machine: str | None
    events: tuple[Event, ...]
    cursor: str = ""  # that follows them, on another machine


def path(machine: str | None = None) -> Path:
    return paths.state_dir() / (f"history-{machine}.jsonl" if machine else "history.jsonl")


def _other_machines() -> list[str]:
    """Those that have a history here, also if they have since been removed from the settings."""
    files = (each for folder in (paths.state_dir(), *spare.folders()) for each in folder.glob("history-*.jsonl*"))
    return sorted({each.name.removeprefix("history-").rpartition(".jsonl")[0] for each in files} - {""})


def encode_event(event: Event) -> bytes:
    """The event as it leaves the program, for the history, the hook or standard output."""
    fields = {"time": event.time, **msgspec.to_builtins(event), "text": text_of(event)}
    if event.machine:  # with no `pid`, so that no script signals a stranger here
        own = msgspec.to_builtins(replace(for_its_machine(event), instance=event.instance, text=text_of(event)))
        fields = {"time": event.time, **own, "pid": None, "far_pid": event.pid}
    elif event.instance:
        fields["machine"] = public_machine_of(event.instance)
    if isinstance(event, SessionFailed) and event.cause:
        fields["resets_at"] = event.resets_at  # also when it is null
    try:
        return msgspec.json.encode(fields)
    except UnicodeEncodeError:  # a folder name that is not UTF-8
        return msgspec.json.encode({key: _printable(value) for key, value in fields.items()})


def _printable(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


def gap(dropped: int, text: str, moment: float | None = None) -> Event:
    """The event that stands for those which were lost. `dropped` is 0 if their number is not known."""
    return EventsDropped(dropped or None, **about(None, moment or time.time()), text=text)


def gap_up_to(dropped: int, last: Event) -> Event:
    text = f"{count(dropped, 'event')} could not be written to the history."
    return replace(gap(dropped, text, last.moment), machine=last.machine)


def _refuse_a_newer_format(newer: Path) -> None:
    for file in (newer, older(newer)):
        with contextlib.suppress(OSError, msgspec.DecodeError), file.open("rb") as lines:
            if msgspec.json.decode(lines.readline(200), type=Header).version > _VERSION:
                raise TooNew(file)


def _batches_of(events: Sequence[Event]) -> list[Batch]:
    return [Batch(machine, tuple(run)) for machine, run in itertools.groupby(events, operator.attrgetter("machine"))]


def _with_cursor(lines: list[bytes], cursor: str) -> bytes:
    return b"\n".join([*lines, msgspec.json.encode({"cursor": cursor})] if cursor else lines)


def append(*events: Event) -> None:
    """Append events. Give it no more than AT_ONCE and a gap."""
    for batch in _batches_of(events):
        append_batch(batch)


def append_batch(batch: Batch) -> None:
    """Append all of a batch or none, after any events that were put aside."""
    _refuse_a_newer_format(file := path(batch.machine))
    for copy in spare.copies_of(file):
        _append_whole(file, copy.read_bytes())
        copy.unlink()
    _append_whole(file, _with_cursor(list(map(encode_event, batch.events)), batch.cursor))


def _append_whole(file: Path, lines: bytes) -> None:
    before = change_stamp(file)
    try:
        append_line(file, lines, _HEADER)
    except OSError as error:
        if after := change_stamp(file):  # a disk that fills takes the start, which a second try would repeat
            with contextlib.suppress(OSError):
                os.truncate(file, before[1] if before and before[2] == after[2] else 0)
        raise OSError(error.errno, error.strerror, str(file)) from None


def put_aside(events: Sequence[Event]) -> None:
    for batch in _batches_of(events):
        put_batch_aside(batch)


def put_batch_aside(batch: Batch) -> None:
    """Keep unwritten events in the spare folder until the next append. If it is full, the oldest are dropped."""
    copy = spare.folder() / path(batch.machine).name
    kept = [*_decoded(read_tail(copy, MAX_BYTES))[0], *batch.events]
    lines = list(map(encode_event, kept))
    sizes = itertools.accumulate(len(line) + 1 for line in reversed(lines))
    if excess := sum(size > _ASIDE_BYTES for size in sizes):
        lost = sum((isinstance(each, EventsDropped) and each.dropped) or 1 for each in kept[:excess])
        lines[:excess] = [encode_event(gap_up_to(lost, kept[excess - 1]))]
    write_atomically(copy, _with_cursor(lines, batch.cursor))


def append_or_put_aside(events: Sequence[Event]) -> None:
    """Append events, or put them aside, for a process that cannot stay to retry. A failure is only a remark."""
    for start in range(0, len(events), AT_ONCE):
        try:
            append(*events[start : start + AT_ONCE])
        except (TrayError, OSError) as error:
            fate = "could not be added to the history"
            with contextlib.suppress(OSError):
                put_aside(events[start:])
                fate = "will be added to the history later"
            remark(f"{count(len(events) - start, 'event')} {fate}: {explain(error)}")
            return


class _FarPid(msgspec.Struct):
    far_pid: int | None = None


def _decode_event(line: str) -> Event:
    event: Event = _decoder.decode(line)
    if not event.machine:
        return event
    if not MACHINE_NAME.fullmatch(event.machine):  # the address of a server
        return replace(event, machine=None)
    pid = msgspec.json.decode(line, type=_FarPid).far_pid
    return replace(from_machine(event, event.machine), instance=event.instance, pid=pid)


def _decoded(text: str) -> tuple[list[Event], int]:
    """Decode lines of the history into events, and count the damaged lines."""
    events, damaged = [], 0
    for line in text.split("\n"):
        try:
            event = _decode_event(line.lstrip("\0"))
            if not 0 <= event.moment < _LATEST_MOMENT:
                raise ValueError(event.time)
            events.append(event)
        except (msgspec.DecodeError, ValueError, OverflowError, OSError, RecursionError):
            damaged += bool(line) and line != _HEADER.decode().strip() and not line.startswith(_CURSOR)
    return events, damaged


def _last_lines(machine: str | None, limit_bytes: int) -> str:
    _refuse_a_newer_format(newer := path(machine))
    texts: list[str] = []
    for file in (*spare.copies_of(newer), newer, older(newer)):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            retry_if_locked(functools.partial(file.open, "rb")).close()  # or one that cannot be read would seem empty
            texts.append(read_tail(file, max(0, limit_bytes - sum(map(len, texts)))))
    return "\n".join(reversed(texts))


def cursors() -> dict[str, str]:
    """How far each other machine's events have been written, where that can be read."""
    found = {}
    for machine in _other_machines():
        with contextlib.suppress(TrayError, OSError):
            for line in _last_lines(machine, MAX_BYTES).split("\n"):
                if line.startswith(_CURSOR):
                    with contextlib.suppress(msgspec.DecodeError):
                        found[machine] = msgspec.json.decode(line, type=dict[str, str])["cursor"]
    return found


def read_with_damage_count(limit_bytes: int = 2 * MAX_BYTES) -> tuple[list[Event], int]:
    """All machines' events, each machine's in the order of writing, and how many lines were passed over as damaged."""
    parts = [_decoded(_last_lines(machine, limit_bytes)) for machine in (None, *_other_machines())]
    merged = heapq.merge(*(events for events, _ in parts), key=operator.attrgetter("moment"))
    return list(merged), sum(damaged for _, damaged in parts)


def read(limit_bytes: int = 2 * MAX_BYTES) -> list[Event]:
    return read_with_damage_count(limit_bytes)[0]


def read_or_empty(limit_bytes: int = 2 * MAX_BYTES) -> list[Event]:
    """Read the history, or nothing if it cannot be read. The next write reports that fault."""
    try:
        return read(limit_bytes)
    except (TrayError, OSError):
        return []


def read_the_latest(number: int) -> list[Event]:
    return read_or_empty(32 * 1024)[-number:]


def read_events(and_new_ones: bool) -> Iterator[Event]:
    """The history, with a remark on any damage; and if asked, each new event after that."""
    events, damaged = read_with_damage_count()
    if damaged:
        where = f"the history in {paths.state_dir()}"
        remark(f"Passed over {count(damaged, 'line')} of {where}, damaged or from a newer opencode-tray.")
    return follow() if and_new_ones else iter(events)


def follow() -> Iterator[Event]:
    """The history, then each new event, across rotations and restarts of the tray."""
    stamp: object = None
    known: list[Event] = []
    while True:
        if (current := [change_stamp(path(machine)) for machine in (None, *_other_machines())]) != stamp:
            stamp, events = current, read()
            shown = set(known)
            yield from (event for event in events if event not in shown)
            known = events or known
        time.sleep(_FOLLOW_SECONDS)
