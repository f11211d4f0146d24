"""The lead's inbox as the user reads it. What the user has seen is kept apart from what an agent lead has read."""

import contextlib
import zlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ..base import stored
from ..base.errors import TrayError, explain
from ..base.remarks import remark
from ..state.model import Bookmark, Teammate
from ..state.model.teams import LEAD, Letter, Message
from . import inbox, records, roster
from .names import checked, is_valid

# The user learns of these from the tray.
_FOR_AN_AGENT_LEAD = ('{"type":"shutdown_approved"', inbox.NOTICE_START)
_LETTERS_SHOWN = 50


class _Seen(stored.Stored, frozen=True):
    up_to: Bookmark | None = None


def seen_path(who: Teammate) -> Path:
    return records.folder(who.team) / f"{checked(who.name, 'teammate')}.seen"


def bookmark(messages: Sequence[Message], position: int) -> Bookmark:
    message = messages[position]
    return Bookmark(position, zlib.crc32(ascii((message.get("timestamp"), message["text"])).encode()))


def position_after(messages: Sequence[Message], mark: Bookmark | None) -> int:
    """The position after a bookmark. 0 if there is none, or the inbox has been begun afresh."""
    is_there = mark and mark.position < len(messages) and bookmark(messages, mark.position) == mark
    return mark.position + 1 if mark and is_there else 0


def by_sender(messages: Sequence[Message]) -> dict[str, list[int]]:
    """Map each teammate to the positions of its messages, without those that are only for an agent lead."""
    positions = defaultdict(list)
    for position, message in enumerate(messages):
        sender = message.get("from")
        if isinstance(sender, str) and sender != LEAD and not message["text"].startswith(_FOR_AN_AGENT_LEAD):
            positions[sender].append(position)
    return {sender: found for sender, found in positions.items() if is_valid(sender)}


def unseen(who: Teammate, messages: Sequence[Message], positions: Sequence[int]) -> list[int]:
    """The positions that the user has not seen."""
    # A teammate that another program or 0.1.0 started has no bookmark yet, so the agent lead's reading counts.
    if seen := stored.load(seen_path(who), _Seen):
        start = position_after(messages, seen.up_to)
        return [position for position in positions if position >= start]
    return [position for position in positions if not messages[position].get("read")]


def begin_for(who: Teammate) -> None:
    if not seen_path(who).exists():
        messages = inbox.everything(who.team, LEAD)
        read = [each for each in by_sender(messages).get(who.name, ()) if messages[each].get("read")]
        stored.save(seen_path(who), _Seen(bookmark(messages, read[-1]) if read else None))


def mark_seen(who: Teammate, up_to: Bookmark) -> None:
    if roster.config_path(who.team).exists():
        stored.save(seen_path(who), _Seen(up_to))


def has_a_plan_from(record: records.Record) -> bool:
    """Whether the lead's inbox has an unanswered plan from the teammate."""
    since = inbox.everything(record.team, LEAD)[record.plan_after :] if record.awaits_plan_approval else []
    return record.name in by_sender(since)


def letter(message: Message, is_new: bool = False) -> Letter:
    moment = None
    with contextlib.suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(str(message.get("timestamp"))).timestamp()
    sender, summary = str(message.get("from") or "?"), str(message.get("summary") or "")
    return Letter(sender, message["text"], moment, summary, is_new, bool(message.get("byUser")))


def letters(team: str, marks_as_seen: bool) -> list[tuple[Letter, Message]]:
    """What the teammates have written, the oldest first."""
    roster.read(team)
    messages = inbox.everything(team, LEAD)
    senders, new = by_sender(messages), set()
    for sender, positions in senders.items():
        try:
            new.update(found := unseen(who := Teammate(team, sender), messages, positions))
            if found and marks_as_seen:
                mark_seen(who, bookmark(messages, positions[-1]))
        except (TrayError, OSError) as error:  # one sender's file must not hide what the others wrote
            remark(explain(error))
    positions = sorted(position for each in senders.values() for position in each)
    return [(letter(messages[position], position in new), messages[position]) for position in positions]


def conversation(who: Teammate) -> list[Letter]:
    """The latest messages between a teammate and its lead, the oldest first."""
    messages = inbox.everything(who.team, LEAD)
    positions = by_sender(messages).get(who.name, [])
    new = set(unseen(who, messages, positions))
    written = [letter(messages[each], each in new) for each in positions[-max(_LETTERS_SHOWN, len(new)) :]]
    got = [letter(each) for each in inbox.everything(who.team, who.name) if each.get("from") == LEAD]
    joined = _when_it_joined(who)  # what is older is a namesake's, and is shown only until it has been seen
    its_own = (each for each in (*got[-_LETTERS_SHOWN:], *written) if each.is_new or (each.time or joined) >= joined)
    return sorted(its_own, key=lambda each: each.time or 0)


def _when_it_joined(who: Teammate) -> float:
    with contextlib.suppress(TrayError):  # it has left
        if isinstance(moment := roster.member(who.team, who.name).get("joinedAt"), int):
            return moment / 1000
    return 0
