"""The bounded history of events: a version line, then one event a line."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..base import paths
from ..base.errors import TrayError
from ..base.files import change_stamp, read_tail
from ..base.logs import MAX_BYTES, append_line, older
from ..base.text import printable
from ..state.model import Event

_HEADER = b'{"format":"opencode-tray-history","version":1}\n'
_FOLLOW_SECONDS = 0.2
_AT_ONCE = 20  # so many of the longest events still fit in one file
_decoder = msgspec.json.Decoder(Event)


class _Header(msgspec.Struct):
    version: int


def path() -> Path:
    return paths.state_dir() / "history.jsonl"


def encode(event: Event) -> bytes:
    """The event as it leaves the program, for the history, the hook or standard output."""
    fields = msgspec.to_builtins(event)
    fields.setdefault("text", "")
    try:
        return msgspec.json.encode(fields)
    except UnicodeEncodeError:  # a folder name that is not UTF-8
        return msgspec.json.encode({k: printable(v) if isinstance(v, str) else v for k, v in fields.items()})


def _refuse_a_newer_format() -> None:
    for file in (newer := path(), older(newer)):
        with contextlib.suppress(OSError, msgspec.DecodeError), file.open("rb") as lines:
            if msgspec.json.decode(lines.readline(200), type=_Header).version > 1:
                raise TrayError(f"{file} was written by a newer opencode-tray. Upgrade, or move the file away.")


def append(*events: Event) -> None:
    _refuse_a_newer_format()
    for start in range(0, len(events), _AT_ONCE):
        append_line(path(), b"\n".join(map(encode, events[start : start + _AT_ONCE])), _HEADER)


def read(limit_bytes: int = 2 * MAX_BYTES) -> list[Event]:
    """Oldest first. The version line and any line torn by a crash are passed over."""
    _refuse_a_newer_format()
    newer = read_tail(path(), limit_bytes)
    events = []
    for line in f"{read_tail(older(path()), limit_bytes - len(newer))}\n{newer}".split("\n"):
        try:
            events.append(_decoder.decode(line))
        except msgspec.DecodeError:
            continue
    return events


def read_the_latest(number: int) -> list[Event]:
    """Nothing if it cannot be read, which the next write reports."""
    try:
        return read(32 * 1024)[-number:]
    except TrayError:
        return []


def follow() -> Iterator[Event]:
    """The history, then each new event, across rotations and restarts of the tray."""
    stamp: object = None
    known: list[Event] = []
    while True:
        if (current := change_stamp(path())) != stamp:
            stamp, events = current, read()
            shown = set(known)
            yield from (event for event in events if event not in shown)
            known = events or known
        time.sleep(_FOLLOW_SECONDS)
