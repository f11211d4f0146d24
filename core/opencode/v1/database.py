"""The two things that 1.x's log leaves out and its database has. It is only ever read."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...state.model import SessionInfo
from ..folders import opencode_dir


def path_for(environment: Mapping[str, str]) -> Path:
    return opencode_dir("data", environment) / environment.get("OPENCODE_DB", "opencode.db")


def files_like(path: Path) -> list[Path]:
    """Builds of some channels use opencode-CHANNEL.db. A session's id is in only one of them."""
    return [each for each in (path, *path.parent.glob("opencode-*.db")) if each.exists()]


def _row(path: Path, query: str, session: str) -> tuple[Any, ...] | None:
    try:
        import sqlite3
    except ImportError:  # a Python built without it
        return None
    for file in files_like(path):
        with (
            contextlib.suppress(sqlite3.Error, ValueError),
            contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=0.1)) as database,
        ):
            if row := database.execute(query, (session,)).fetchone():
                return tuple(row)
    return None


def describe(path: Path, session: str) -> SessionInfo | None:
    columns = "parent_id, title, directory, agent, cost, tokens_input + tokens_output + tokens_reasoning"
    row = _row(path, f"SELECT {columns} FROM session WHERE id = ?", session)
    if not row:
        return None
    parent, title, directory, *rest = row  # the folder has forward slashes on Windows too
    return SessionInfo(parent, title, os.path.normpath(directory) if directory else None, *rest)


def last_reply_is_complete(path: Path, session: str) -> bool:
    row = _row(path, "SELECT data FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 1", session)
    try:
        return bool(row and json.loads(row[0])["time"].get("completed"))
    except (ValueError, KeyError, TypeError):
        return False
