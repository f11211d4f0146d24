"""The replies that one database has stored, in either generation's tables. It is only ever read."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from ...base.errors import TrayError
from ...state.model import SessionInfo
from .. import read_only
from ..tokens import Tokens

# Each table of messages, with the tables that may hold its sessions, the likelier first.
_TABLES = {"message": ("session",), "session_message": ("session_v2", "session")}
_MESSAGE_COLUMNS = {"id", "session_id", "time_created", "data"}
_SESSION_COLUMNS = {"id", "directory", "time_created", "time_updated"}
# Only 2.x's table has an index by time alone. CROSS makes SQLite go through each session's index instead.
_REPLIES = """
SELECT m.id, s.id, m.time_created, m.time_created < s.time_created, s.directory, CAST(m.data AS BLOB)
FROM {sessions} s CROSS JOIN {messages} m ON m.session_id = s.id
WHERE s.time_updated >= :start - :longest_turn AND m.time_created >= :start AND m.time_created < :end {only}
"""
_ONLY_PAID = {"message": "", "session_message": "AND m.type NOT IN ('user', 'idle')"}
# Some versions mark a session as updated only when it is prompted.
_LONGEST_TURN_MS = 7 * 86_400_000
_BUSY_SECONDS = 5
_LATER_TABLE = re.compile(r"(session|message|session_message)_v\d+")


class _Model(Struct):
    providerID: str = ""
    id: str = ""


class _Time(Struct, frozen=True):
    completed: float | None = None


class _Data(Struct):
    role: str | None = None  # only 1.x has these three
    providerID: str = ""
    modelID: str = ""
    model: _Model | None = None
    time: _Time = _Time()
    cost: float | None = None
    tokens: Tokens | None = None
    finish: str | None = None
    error: msgspec.Raw = msgspec.Raw()


class Charge(Struct, frozen=True):
    message: str
    session: str
    time: int
    ended: float
    is_a_copy: bool  # a fork's, which keeps the time of its original
    directory: str
    model: str
    cost: float
    tokens: tuple[float, ...]


_data = msgspec.json.Decoder(_Data).decode


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._database = sqlite3.connect(read_only.uri_of(path), uri=True, timeout=_BUSY_SECONDS)
            self._queries = {table: query for table in _TABLES if (query := self._query_for(table))}
            self._check_the_tables()
        except sqlite3.Error as error:
            raise self._unreadable(error) from None

    def close(self) -> None:
        self._database.close()

    def charges(self, start: int, end: int, with_the_unpaid: bool = False) -> Iterator[Charge]:
        """Each query is a transaction of its own, so a short span holds back no checkpoint of OpenCode's."""
        span = {"start": start, "end": end, "longest_turn": _LONGEST_TURN_MS}
        try:
            for table, query in self._queries.items():
                for message, session, time, is_a_copy, directory, stored in self._database.execute(query, span):
                    data = _data(stored)
                    if table == "message" and data.role not in ("user", "assistant"):
                        raise self._unknown(f"{message} has no role")
                    if data.finish and not data.error and not (data.tokens and data.cost is not None):
                        raise self._unknown(f"{message} has no cost or no tokens")
                    tokens = (data.tokens or Tokens()).kinds
                    # A step that fails or is stopped takes time, but has nothing recorded for it.
                    if (data.tokens and (data.cost or any(tokens))) or (with_the_unpaid and data.time.completed):
                        spent = _model_of(data), data.cost or 0, tokens
                        yield Charge(message, session, time, data.time.completed or time, is_a_copy, directory, *spent)
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        except (msgspec.DecodeError, TypeError) as error:
            raise self._unknown(f"{message}: {error}") from None

    def describe(self, session: str) -> SessionInfo | None:
        for table in ("session_v2", "session"):
            with contextlib.suppress(sqlite3.Error):
                query = f"SELECT parent_id, title, directory FROM {table} WHERE id = ?"
                for row in self._database.execute(query, (session,)):
                    return SessionInfo(*row)
        return None

    def _query_for(self, messages: str) -> str | None:
        if not (columns := self._columns(messages)):
            return None
        sessions = next((each for each in _TABLES[messages] if self._columns(each)), "session")
        if lacking := (_MESSAGE_COLUMNS - columns) | (_SESSION_COLUMNS - self._columns(sessions)):
            raise self._unknown(f"{messages} or {sessions} has no column {min(lacking)}")
        return _REPLIES.format(sessions=sessions, messages=messages, only=_ONLY_PAID[messages])

    def _check_the_tables(self) -> None:
        """A later version may leave the tables that we know as they are, and write to new ones."""
        tables = {name for (name,) in self._database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if later := [name for name in tables if _LATER_TABLE.fullmatch(name) and name != "session_v2"]:
            raise self._unknown(f"it has a table {later[0]}")
        if tables and (not self._queries or ("session_v2" in tables and "session_message" not in tables)):
            raise self._unknown("it has no table of messages")

    def _columns(self, table: str) -> set[str]:
        return {name for _, name, *_ in self._database.execute(f"PRAGMA table_info({table})")}

    def _unknown(self, how: str) -> TrayError:
        return TrayError(f"{self._path} has a schema that we do not know ({how}). Upgrade opencode-tray.")

    def _unreadable(self, error: sqlite3.Error) -> TrayError:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
            return self._unknown(str(error))
        return TrayError(f"{self._path} cannot be read ({error}). Check that OpenCode can open it, and try again.")


def _model_of(data: _Data) -> str:
    provider, name = (data.model.providerID, data.model.id) if data.model else (data.providerID, data.modelID)
    return f"{provider}/{name}" if name else "unknown"
