"""Finding OpenCode's databases, and reading them without ever being in its way."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.errors import TrayError
from ..base.files import Stamp, change_stamp
from ..base.threads import start_thread
from .folders import opencode_dir

if TYPE_CHECKING:
    import sqlite3

# Opening costs more than a session's whole read. But while we hold it open, OpenCode cannot tidy its log away.
_UNUSED_SECONDS = 5
_LONGEST_OPEN_SECONDS = 30  # the file may have been replaced
_BUSY_SECONDS = 0.1


class Unreadable(TrayError):
    def __init__(self, file: Path, why: object) -> None:
        super().__init__(f"{file} cannot be read ({why}). Check that OpenCode can open it, or upgrade opencode-tray.")


def path_for(environment: Mapping[str, str]) -> Path:
    return opencode_dir("data", environment) / environment.get("OPENCODE_DB", "opencode.db")


def channel_databases(path: Path) -> list[Path]:
    """The database and any opencode-CHANNEL.db beside it, which some builds use. A session is in only one of them."""
    try:
        names = os.listdir(path.parent)  # noqa: PTH208 (runs at each write, and glob costs more)
    except (OSError, ValueError):
        names = []
    beside = (path.with_name(each) for each in names if each.startswith("opencode-") and each.endswith(".db"))
    return [each for each in (path, *beside) if each.exists()]


def stamps_of(file: Path) -> tuple[Stamp | None, ...]:
    """The change stamps of a database and its write-ahead log. They change with every write."""
    return change_stamp(file), change_stamp(f"{file}-wal")


def uri_of(database: Path) -> str:
    """The URI that opens a database for reading without locking OpenCode out.

    A plain read-only connection rebuilds the index of the write-ahead log whenever no other is open.
    It holds a lock meanwhile, and a 1.x that starts just then ends with "database is locked".
    """
    log, index = change_stamp(f"{database}-wal"), change_stamp(f"{database}-shm")
    if log and index:
        mode = "mode=ro&readonly_shm=1"
    elif log and log[1]:
        mode = "mode=ro"  # a copy that lacks the index, which has to be made
    else:
        mode = "immutable=1"  # nobody has it open, and whoever opens it now writes to a new log
    return f"{database.absolute().as_uri()}?{mode}"


class Database:
    """A reader of one file, for any thread. Each query is its own transaction, so that none holds back a checkpoint."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._tables: set[str] = set()
        self._last_used = 0.0

    def has_table(self, name: str) -> bool:
        if name not in self._tables and self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name):
            self._tables.add(name)
        return name in self._tables

    def rows(self, query: str, *keys: str | float) -> list[Any]:
        import sqlite3  # late: a tray with nothing to watch does without it

        with self._lock:
            try:
                connection, self._last_used = self._connection, time.monotonic()
                if not connection:
                    uri = uri_of(self.file)
                    connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)
                    connection.text_factory = lambda text: text.decode(errors="replace")
                    if "immutable" in uri:  # it would not see the next write
                        with contextlib.closing(connection):
                            return connection.execute(query, keys).fetchall()
                    self._connection = connection
                    start_thread("database", self._close_when_unused)
                    connection.execute("PRAGMA cache_size = -256")
                return connection.execute(query, keys).fetchall()
            except (sqlite3.Error, ValueError) as error:
                raise Unreadable(self.file, error) from None

    def _close_when_unused(self) -> None:
        latest = time.monotonic() + _LONGEST_OPEN_SECONDS
        while (left := min(self._last_used + _UNUSED_SECONDS, latest) - time.monotonic()) > 0:
            time.sleep(left)
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None


@functools.cache
def at(file: Path) -> Database:
    return Database(file)
