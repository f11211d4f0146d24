"""2.x's sessions in its database, and those of 1.x's second engine."""

import msgspec
from msgspec.structs import replace

from ..record.shapes import Message, SessionRow
from ..stored_sessions import StoredSessions
from ..v1.database import SESSION as SESSION_OF_V1
from ..v1.messages import Info as InfoOfV1
from .messages import Content, Info, StoredMessage, queued_prompt

_SESSION = """
SELECT json_object(
    'parentID', parent_id, 'title', title, 'agent', agent, 'location', json_object('directory', directory),
    'time', json_object('created', time_created, 'viewed', time_viewed), 'revert', json(revert), 'subpath', path
) FROM session_v2 WHERE id = ?
"""
_QUEUED = """
SELECT id, time_created, coalesce(json_extract(payload, '$.text'), '') FROM session_inbox
WHERE session_id = ? AND type = 'user' ORDER BY enqueued_seq LIMIT 100
"""
_STAMPS = "SELECT id, time_updated FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT ?"
_MESSAGE = "SELECT type, CAST(data AS BLOB) FROM session_message WHERE id = ?"
# Some versions keep a reply's content apart.
_PARTS = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
_PROMPT = "SELECT id FROM session_message WHERE session_id = ? AND type = 'user' ORDER BY seq DESC LIMIT 1"

_info = msgspec.json.Decoder(Info).decode
_message = msgspec.json.Decoder(StoredMessage).decode
_content = msgspec.json.Decoder(Content).decode


class StoredV2(StoredSessions):
    sessions_table, messages_table = "session_v2", "session_message"
    watched_columns = f"{StoredSessions.watched_columns}, time_viewed"
    _has_marks = True

    def _head(self, session: str) -> SessionRow | None:
        for (row,) in self.database.rows(_SESSION, session):
            queued = tuple(queued_prompt(*each) for each in self.database.rows(_QUEUED, session))
            return replace(_info(row).to_model(), queued=queued)
        return None

    def _stamps(self, session: str, limit: int) -> list[tuple[str, object]]:
        return self.database.rows(_STAMPS, session, limit)

    def _message(self, name: str) -> Message | None:
        for kind, data in self.database.rows(_MESSAGE, name):
            message = replace(_message(data), id=name, type=kind)
            if kind == "assistant" and not message.content and self.database.has_table("session_part"):
                message.content = [_content(each) for (each,) in self.database.rows(_PARTS, name)]
            return message.to_model(self._has_marks)
        return None

    def prompt_before(self, session: str, directory: str | None, reply: Message) -> Message | None:
        return next((self._decoded(name) for (name,) in self.database.rows(_PROMPT, session)), None)


class StoredByTheNewEngine(StoredV2):
    """The sessions of 1.x's second engine: 1.x's session rows, with 2.x's messages."""

    sessions_table = "session"
    watched_columns = StoredSessions.watched_columns
    _has_marks = False

    def _head(self, session: str) -> SessionRow | None:
        rows = self.database.rows(SESSION_OF_V1, session) if self.database.rows(_PROMPT, session) else []
        return msgspec.json.decode(rows[0][0], type=InfoOfV1).to_model() if rows else None
