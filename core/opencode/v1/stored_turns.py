"""The progress of a plain terminal's turns, which its log leaves out and its database has."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...state import observations as seen
from ..tool_calls import todos_of
from .database import rows_of
from .parts import Part

_PROMPT = """
SELECT time_created FROM message WHERE session_id = ? AND json_extract(data, '$.role') = 'user'
ORDER BY time_created DESC LIMIT 1
"""
_STAMPS = """
SELECT part.id, part.time_updated, message.id, message.time_created
FROM message JOIN part ON message_id = message.id WHERE message.session_id = ? AND message.time_created >= ?
ORDER BY message.time_created, message.id, part.id
"""
_PART = "SELECT data FROM part WHERE id = ? AND json_extract(data, '$.type') IN ('text', 'tool', 'patch', 'compaction')"
_TODOS = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position"
# Each is a query. Of a turn that we join late, the prompt and this many parts are read.
_PARTS_AT_ONCE = 200
# A step's patch is stored after its end, and prompts may be queued behind it.
_OPEN_MESSAGES = 10

_part = msgspec.json.Decoder(Part).decode


class StoredTurn:
    """One session's latest turn. Each part is read again only when it has changed."""

    def __init__(self, database: Path, session: str) -> None:
        self._database, self._session = database, session
        self._from: int | None = None  # the earliest message that may still change
        self._stamps: dict[str, int] = {}
        self._ended: set[str] = set()

    def news(self, is_over: bool = False) -> list[seen.SessionChange]:
        if self._from is not None:
            return self._changes_in(rows_of(self._database, _STAMPS, self._session, self._from))
        for (began,) in rows_of(self._database, _PROMPT, self._session):
            if rows := rows_of(self._database, _STAMPS, self._session, began):
                todos = rows_of(self._database, _TODOS, self._session)
                ended = rows[-1][1] / 1000 if is_over else None
                return [
                    seen.TurnRead(self._session, began / 1000, rows[-1][3] / 1000, ended),
                    *self._changes_in(rows),
                    seen.TodosSet(
                        self._session, todos_of([{"content": text, "status": state} for text, state in todos])
                    ),
                ]
        return []

    def _changes_in(self, rows: list[tuple[str, int, str, int]]) -> list[seen.SessionChange]:
        changed = [(part, message) for part, stamp, message, _ in rows if self._stamps.get(part) != stamp]
        if not changed:
            return []
        wanted = (*changed[:-_PARTS_AT_ONCE][:1], *changed[-_PARTS_AT_ONCE:])
        changes: list[seen.SessionChange] = [change for each in wanted for change in self._read(*each)]
        self._from = sorted({created for *_, created in rows})[-_OPEN_MESSAGES:][0]
        self._stamps = {part: stamp for part, stamp, _, created in rows if created >= self._from}
        self._ended &= self._stamps.keys()
        return changes

    def _read(self, part: str, message: str) -> Iterator[seen.Progress]:
        with contextlib.suppress(msgspec.DecodeError, TypeError):
            for (data,) in rows_of(self._database, _PART, part) if part not in self._ended else ():
                for change in _part(data).progress(self._session, message):
                    if isinstance(change, seen.CallEnded | seen.Prompted):
                        self._ended.add(part)
                    yield change
