"""What the two generations' tables have in common."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from .database import Database, Unreadable
from .record.reading import Store
from .record.shapes import Message, Record, SessionRow

_SUBAGENTS = 200
# By their order in the table, since neither generation has an index of the sessions by time.
_LATEST_ROWS = "SELECT rowid, session_id, time_updated FROM {messages} WHERE rowid < ? ORDER BY rowid DESC LIMIT ?"
_PAGES = (16, 200, 1000, 4000)
_SPENT = """
SELECT total(json_extract(data, '$.cost')), total(
    json_extract(data, '$.tokens.input') + json_extract(data, '$.tokens.output')
    + json_extract(data, '$.tokens.reasoning')
) FROM {messages} WHERE session_id = ? AND time_created >= ? AND time_created < ? AND json_valid(data)
"""
# CROSS JOIN keeps the order of the tables, and so each goes by its index.
_BESIDE = """
SELECT other.id, other.directory, m.id, m.time_created / 1000.0, m.time_updated / 1000.0
FROM {sessions} own CROSS JOIN {sessions} other CROSS JOIN {messages} m
WHERE own.id = ? AND other.project_id = own.project_id AND other.id != own.id
AND m.session_id = other.id AND m.time_created BETWEEN ? AND ? LIMIT 20000
"""


class StoredSessions(Store):
    """The sessions in a database. Every query goes by an index, and reads no more for a larger database."""

    sessions_table: ClassVar[str]
    messages_table: ClassVar[str]
    # The columns of a session's row whose change we must hear of, when no message comes with it.
    watched_columns: ClassVar[str] = "title, directory, revert IS NULL"
    stamps_cover_the_parts: ClassVar[bool] = False

    def __init__(self, database: Database) -> None:
        self.database = database

    @abstractmethod
    def _head(self, session: str) -> SessionRow | None: ...

    @abstractmethod
    def _stamps(self, session: str, limit: int) -> list[tuple[str, object]]:
        """The ids and change stamps of the last messages, the newest first."""

    @abstractmethod
    def _message(self, name: str) -> Message | None: ...

    def is_there(self) -> bool:
        return self.database.has_table(self.sessions_table) and self.database.has_table(self.messages_table)

    def head(self, session: str, directory: str | None) -> SessionRow | None:
        try:
            head = self._head(session)
        except msgspec.DecodeError as error:
            raise Unreadable(self.database.file, f"{session}: {error}") from None
        if not head or not head.info.directory:
            return head
        # The folder has forward slashes on Windows too.
        return replace(head, info=replace(head.info, directory=os.path.normpath(head.info.directory)))

    def messages(self, session: str, directory: str | None, limit: int, known: Mapping[str, Message]) -> list[Message]:
        found = []
        for name, stamp in reversed(self._stamps(session, limit)):
            if (old := known.get(name)) and old.completed and old.stamp == stamp:
                found.append(old)
            elif message := self._decoded(name):
                found.append(replace(message, stamp=stamp))
        return found

    def has_other_stamps_than(self, record: Record) -> bool:
        """Whether a session's last messages have changed since a reading. It costs far less than another."""
        stamps = [stamp for _, stamp in reversed(self._stamps(record.id, self.limits[0]))]
        return stamps != [each.stamp for each in record.messages[-self.limits[0] :]]

    def _decoded(self, name: str) -> Message | None:
        try:
            return self._message(name)
        except (msgspec.DecodeError, RecursionError) as error:
            raise Unreadable(self.database.file, f"{name}: {error}") from None

    def subagents(self, session: str) -> list[str]:
        query = f"SELECT id FROM {self.sessions_table} WHERE parent_id = ? ORDER BY rowid DESC LIMIT {_SUBAGENTS}"
        return [name for (name,) in self.database.rows(query, session)]

    def messages_beside(self, session: str, start: float, end: float) -> list[tuple[str, str, str, float, float]]:
        """The messages that its project's other sessions began then: each one's session, folder, id, start and end."""
        query = _BESIDE.format(sessions=self.sessions_table, messages=self.messages_table)
        return self.database.rows(query, session, round(start * 1000), round(end * 1000))

    def spent_before(self, session: str, head: SessionRow, messages: Sequence[Message]) -> tuple[float, int]:
        span = round(head.created * 1000), round(min(each.created for each in messages) * 1000)
        ((cost, tokens),) = self.database.rows(_SPENT.format(messages=self.messages_table), session, *span)
        return cost, int(tokens)

    def written_since(self, moment: float) -> dict[str, float]:
        """The sessions that have new messages, with the time of the latest."""
        found: dict[str, float] = {}
        before = 2**62
        for size in _PAGES:
            rows = self.database.rows(_LATEST_ROWS.format(messages=self.messages_table), before, size)
            for _, session, written in rows:
                if written >= moment * 1000:
                    found[session] = max(found.get(session, 0), written / 1000)
            if len(rows) < size or rows[-1][2] < moment * 1000:
                break
            before = rows[-1][0]
        return found

    def rows_of(self, sessions: Sequence[str]) -> dict[str, object]:
        """Something that changes when a session is renamed, moved, undone or viewed. A deleted one is left out."""
        query = (
            f"SELECT id, {self.watched_columns} FROM {self.sessions_table} WHERE id IN (SELECT value FROM json_each(?))"
        )
        return {row[0]: row for row in self.database.rows(query, msgspec.json.encode(sessions).decode())}
