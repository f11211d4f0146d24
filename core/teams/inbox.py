"""Each member's inbox file."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

from ..state.team_records import Message
from . import store
from .names import checked


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def path(team: str, name: str) -> Path:
    return store.team_dir(team) / "inboxes" / f"{checked(name, 'member')}.json"


def _lock(inbox: Path) -> contextlib.AbstractContextManager[None]:
    return store.locked(inbox.with_name(".lock"))


def _load(inbox: Path) -> list[Message]:
    try:
        return store.read(inbox, list[Message])
    except FileNotFoundError:
        return []


def append(
    team: str, name: str, sender: str, text: str, summary: str = "", colour: str | None = None, read: bool = False
) -> None:
    message: Message = {"from": sender, "text": text, "timestamp": timestamp(), "read": read}
    if summary:
        message["summary"] = summary
    if colour:
        message["color"] = colour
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
