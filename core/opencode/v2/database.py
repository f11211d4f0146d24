"""2.x's database, for when its server has gone. It is only ever read."""

from pathlib import Path

from ..v1.database import rows_of

_LAST_OUTCOME = (
    "SELECT json_extract(data, '$.outcome') FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT 1"
)


def has_ended(path: Path, session: str) -> bool:
    return any(outcome for (outcome,) in rows_of(path, _LAST_OUTCOME, session))
