"""Our own note of what we saw being spent, which outlasts a session that is deleted or undone.

A file for each day by UTC, with a version line and then one step of the model's a line. It holds no text.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from ...base import paths, stored
from ...base.files import keep_newest, open_private, private_dir

_VERSION = 1
_HEADER = b'{"format":"opencode-tray-spent","version":%d}' % _VERSION
_DAYS_KEPT = 400
_DATABASES_KEPT = 50


class Charge(Struct, frozen=True):
    message: str
    session: str
    time: int  # in milliseconds, as is the next
    ended: float
    is_a_copy: bool  # a fork's, which keeps the time of its original
    directory: str
    model: str
    cost: float
    tokens: tuple[float, ...]


class KnownDatabases(stored.Stored, frozen=True):
    paths: tuple[str, ...] = ()


def _folder() -> Path:
    return paths.state_dir() / "spent"


def _name_for(time_ms: float) -> str:
    return time.strftime("%Y-%m-%d.jsonl", time.gmtime(max(0, time_ms / 1000)))


def append(charge: Charge) -> None:
    if not (folder := _folder()).is_dir():
        private_dir(folder)
    with open(folder / _name_for(charge.time), "ab", opener=open_private) as file:
        if not file.tell():
            file.write(_HEADER)
            keep_newest(folder, _DAYS_KEPT)
        # The line's end comes first, so that half a line, from a writer that was killed, swallows nothing.
        file.write(b"\n" + msgspec.json.encode(charge))


def charges(start: int, end: int) -> Iterator[Charge]:
    """The noted charges from `start` to `end`. A step may be there twice."""
    decode = msgspec.json.Decoder(Charge).decode
    for file in sorted(_folder().glob("*.jsonl")):
        if _name_for(start) <= file.name <= _name_for(end):
            header, *lines = file.read_bytes().split(b"\n")
            with contextlib.suppress(msgspec.DecodeError):
                if msgspec.json.decode(header, type=stored.Header).version > _VERSION:
                    raise stored.TooNew(file)
            for line in lines:
                with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                    yield from [charge] if start <= (charge := decode(line)).time < end else ()


def databases() -> list[Path]:
    """The databases that any instance has used, under whatever environment."""
    known = stored.load(paths.state_dir() / "databases.json", KnownDatabases)
    return list(map(Path, known.paths)) if known else []


def note_a_database(path: Path) -> None:
    if path not in (known := databases()):
        kept = [each for each in known if each.parent.exists()][1 - _DATABASES_KEPT :]
        stored.save(paths.state_dir() / "databases.json", KnownDatabases(tuple(map(str, (*kept, path)))))
