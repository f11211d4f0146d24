"""1.x's sessions in its database."""

import msgspec
from msgspec.structs import replace

from ..record.shapes import Message, SessionRow
from ..stored_sessions import StoredSessions
from ..tool_calls import todos_of
from .messages import Info, MessageInfo, Part

# Only the columns that every version from 1.14 has.
SESSION = """
SELECT json_object(
    'parentID', parent_id, 'title', title, 'directory', directory, 'time', json_object('created', time_created),
    'revert', json(revert), 'permission', json(permission)
), (SELECT json_group_array(json_object('content', content, 'status', status)) FROM todo WHERE session_id = ?1)
FROM session WHERE id = ?1
"""
_STAMPS = """
SELECT id, time_updated, (SELECT count(*) + total(time_updated) FROM part WHERE message_id = message.id)
FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT ?
"""
# A prompt holds the patches of its whole turn, and a part may hold a picture.
_MESSAGE = "SELECT CAST(json_remove(data, '$.summary.diffs') AS BLOB) FROM message WHERE id = ?"
_PARTS = (
    "SELECT CAST(json_remove(data, '$.url', '$.state.attachments') AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
)

_info = msgspec.json.Decoder(Info).decode
_message = msgspec.json.Decoder(MessageInfo).decode
_part = msgspec.json.Decoder(Part).decode


class StoredV1(StoredSessions):
    sessions_table, messages_table = "session", "message"
    stamps_cover_the_parts = True

    def _head(self, session: str) -> SessionRow | None:
        for row, todos in self.database.rows(SESSION, session):
            return replace(_info(row).to_model(), todos=todos_of(msgspec.json.decode(todos)))
        return None

    def _stamps(self, session: str, limit: int) -> list[tuple[str, object]]:
        return [(row[0], row) for row in self.database.rows(_STAMPS, session, limit)]

    def _message(self, name: str) -> Message | None:
        for (data,) in self.database.rows(_MESSAGE, name):
            parts = [_part(each) for (each,) in self.database.rows(_PARTS, name)]
            return replace(_message(data), id=name).to_model(parts)
        return None

    def prompt_before(self, session: str, directory: str | None, reply: Message) -> Message | None:
        return self._decoded(reply.prompt_id)
