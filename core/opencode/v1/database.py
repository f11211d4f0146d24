"""What 1.x's log leaves out and its database has. It is only ever read."""

import contextlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ...base.files import change_stamp
from ...state.details import ContextUse
from ...state.model import SessionInfo
from .. import read_only
from ..folders import opencode_dir
from ..tokens import Tokens

# Single fields, since a row can be megabytes long.
_LAST_REPLY = """
SELECT id, json_extract(data, '$.time.completed'), json_extract(data, '$.finish'), json_extract(data, '$.error.name'),
    json_extract(data, '$.error.data.message')
FROM message WHERE session_id = ? AND json_extract(data, '$.role') = 'assistant' ORDER BY time_created DESC LIMIT 1
"""
_LAST_TOKENS = """
SELECT json_extract(data, '$.providerID') || '/' || json_extract(data, '$.modelID'), json_extract(data, '$.tokens')
FROM message WHERE session_id = ? AND json_extract(data, '$.tokens.output') > 0 ORDER BY time_created DESC LIMIT 1
"""
_CALLS = """
SELECT json_extract(data, '$.callID'), json_extract(data, '$.tool'), json_extract(data, '$.state.input'),
    json_extract(data, '$.state.time.start'), json_extract(data, '$.state.status'), json_type(data, '$.state.metadata'),
    json_extract(data, '$.state.metadata.sessionId')
FROM part WHERE message_id = ? AND json_extract(data, '$.type') = 'tool'
"""


_UNFINISHED = """
SELECT session.id, directory, message.time_created FROM session JOIN message ON message.id = (
    SELECT id FROM message WHERE session_id = session.id AND json_extract(data, '$.role') = 'assistant'
    ORDER BY time_created DESC LIMIT 1
)
WHERE session.time_updated >= ?1 AND message.time_created >= ?1 AND json_extract(data, '$.time.completed') IS NULL
"""


class Call(Struct, frozen=True):
    session: str
    message: str
    id: str
    tool: str
    arguments: Any
    began: float
    is_running: bool  # which it also is while it waits for a permission
    has_output: bool
    subagent: str | None = None


class Reply(Struct, frozen=True):
    """The model's part in one step of a turn."""

    completed: float | None
    ends_the_turn: bool
    has_an_error: bool
    failure: str | None  # an abort is an error, but no failure
    calls: list[Call]


def path_for(environment: Mapping[str, str]) -> Path:
    return opencode_dir("data", environment) / environment.get("OPENCODE_DB", "opencode.db")


def files_like(path: Path) -> list[Path]:
    """Builds of some channels use opencode-CHANNEL.db. A session's id is in only one of them."""
    return [each for each in (path, *path.parent.glob("opencode-*.db")) if each.exists()]


def rows_of(path: Path, query: str, *keys: str | float) -> list[Any]:
    try:
        import sqlite3
    except ImportError:  # a Python built without it
        return []
    for file in files_like(path):
        with (
            contextlib.suppress(sqlite3.Error, ValueError),
            contextlib.closing(sqlite3.connect(read_only.uri_of(file), uri=True, timeout=0.1)) as database,
        ):
            if rows := database.execute(query, keys).fetchall():
                return rows
    return []


def context_used(path: Path, session: str) -> ContextUse | None:
    with contextlib.suppress(msgspec.DecodeError):
        for model, tokens in rows_of(path, _LAST_TOKENS, session):
            return ContextUse(str(model), msgspec.json.decode(tokens, type=Tokens).total)
    return None


def describe(path: Path, session: str) -> SessionInfo | None:
    columns = "parent_id, title, directory, agent, cost, tokens_input + tokens_output + tokens_reasoning"
    rows = rows_of(path, f"SELECT {columns} FROM session WHERE id = ?", session)
    if not rows:
        return None
    parent, title, directory, *rest = rows[0]  # the folder has forward slashes on Windows too
    return SessionInfo(parent, title, os.path.normpath(directory) if directory else None, *rest)


def unfinished_since(path: Path, moment: float) -> list[tuple[str, str, float]]:
    """Each session whose last reply began since then, in any process, and has not ended; its folder; and when."""
    rows = rows_of(path, _UNFINISHED, moment * 1000)
    return [(session, os.path.normpath(folder), began / 1000) for session, folder, began in rows]


def was_written_within(seconds: float, path: Path) -> bool:
    stamps = (change_stamp(f"{file}-wal") for file in files_like(path))
    return any(stamp and time.time() - stamp[0] / 1e9 < seconds for stamp in stamps)


def last_reply(path: Path, session: str) -> Reply | None:
    """None if there is none, or if it cannot be read."""
    with contextlib.suppress(IndexError, TypeError, ValueError):
        message, completed, finish, error, error_text = rows_of(path, _LAST_REPLY, session)[0]
        calls = [
            Call(
                session, message, call, tool, json.loads(given), began / 1000, status == "running", bool(output), child
            )
            for call, tool, given, began, status, output, child in rows_of(path, _CALLS, message)
            if began and given
        ]
        failure = None if error in (None, "MessageAbortedError") else str(error_text or error)
        return Reply(
            completed and completed / 1000,
            finish not in (None, "tool-calls") and not error,
            bool(error),
            failure,
            calls,
        )
    return None
