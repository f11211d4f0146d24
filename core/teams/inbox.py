"""Each member's inbox file."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from . import store
from .names import checked

Message = dict[str, Any]


class _MessageShape(Struct):
    text: str
    read: bool = False


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def path(team: str, name: str) -> Path:
    return store.team_dir(team) / "inboxes" / f"{checked(name, 'member')}.json"


def _lock(inbox: Path) -> contextlib.AbstractContextManager[None]:
    return store.locked(inbox.with_name(".lock"))


def _load(inbox: Path) -> list[Message]:
    try:
        return list(store.read(inbox, list[_MessageShape]))
    except FileNotFoundError:
        return []


def append(
    team: str, name: str, sender: str, text: str, summary: str = "", colour: str | None = None, read: bool = False
) -> None:
    message: Message = {"from": sender, "text": text, "timestamp": timestamp(), "read": read}
    message.update({key: value for key, value in (("summary", summary), ("color", colour)) if value})
    inbox = path(team, name)
    with _lock(inbox):
        store.write(inbox, [*_load(inbox), message])


def read(team: str, name: str, unread_only: bool = False, mark_as_read: bool = False) -> list[Message]:
    inbox = path(team, name)
    with _lock(inbox) if mark_as_read else contextlib.nullcontext():
        messages = _load(inbox)
        unread = [message for message in messages if not message.get("read")]
        if mark_as_read and unread:
            for message in unread:
                message["read"] = True
            store.write(inbox, messages)
    return unread if unread_only else messages


def remove(team: str, name: str) -> None:
    path(team, name).unlink(missing_ok=True)
