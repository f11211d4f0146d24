"""Our own small JSON files. Each carries a version, and one that cannot be read is never overwritten."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import TrayError
from .files import read_text, write_atomically

_MAX_BYTES = 16 * 1024 * 1024


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1


Record = TypeVar("Record", bound=Stored)


def load(path: Path, kind: type[Record]) -> Record | None:
    try:
        data = json.loads(read_text(path, _MAX_BYTES))
        if isinstance(data, dict) and data.get("version", 1) != 1:
            raise TrayError(f"{path} was written by a newer opencode-tray. Upgrade, or move the file away.")
        return msgspec.convert(data, kind)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise TrayError(f"{path} is damaged ({error}). It was kept; repair it or move it away.") from None


def save(path: Path, record: Stored) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(record), indent=2).encode())
