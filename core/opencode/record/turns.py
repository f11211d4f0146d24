"""Dividing a session's messages into turns: from a prompt until the agent has nothing more to answer."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from .shapes import SUMMARY, Call, Message

# A prompt that comes this soon after a step was queued behind it, or is OpenCode's own way of going on.
_BETWEEN_STEPS_SECONDS = 0.5


class Turn:
    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages = messages
        self.steps = [each for each in messages if each.is_a_step]
        self.last = self.steps[-1] if self.steps else None
        self.last_reply = next((each for each in reversed(self.steps) if each.kind == "reply"), None)
        self.prompts = [each for each in messages if each.kind == "prompt"]
        self.written = max(each.written for each in messages)
        self.is_housekeeping = not self.prompts and (messages[0].kind != "nudge" and messages[0].kind != "reply")
        opening = messages[: messages.index(self.steps[0])] if self.steps else messages
        self.began = next((each for each in reversed(opening) if each.kind == "prompt"), messages[0]).created

    @property
    def unread(self) -> list[Message]:
        """The prompts that no reply has read."""
        if not (reply := self.last_reply):
            return self.prompts if not self.last else [each for each in self.prompts if each.completed is None]
        ids = [each.id for each in self.messages]
        read_up_to = ids.index(reply.prompt_id if reply.prompt_id in ids else reply.id)
        return [each for each in self.messages[read_up_to + 1 :] if each.kind == "prompt"]

    @property
    def ends_with(self) -> Message | None:
        """The message that says how it ended, if the record is enough for that."""
        last = self.last
        if not last or not last.ending:
            return last if last and last.completed and last.finish == SUMMARY and self.is_housekeeping else None
        goes_on = last.kind == "reply" and last.ending == "finished" and (self.unread or self.messages[-1] is not last)
        has_been_woken = last.kind == "mark" and self.messages[-1].kind == "nudge"
        return None if goes_on or has_been_woken else last

    @property
    def failed_chore(self) -> Message | None:
        """A chore that has failed, unless a reply or another chore has followed it."""
        last = next((each for each in reversed(self.messages) if each.kind in ("chore", "reply")), None)
        return last if last and last.kind == "chore" and last.error else None

    @property
    def jobs(self) -> list[Call]:
        """The calls in the background that have still to wake it."""
        waiting: list[Call] = []
        for message in self.messages:
            waiting += [call for call in message.calls if call.job]
            if message.job:
                waiting = [each for each in waiting if each.job != message.job]
        return waiting


def turns_in(messages: Sequence[Message], started: float) -> list[Turn]:
    """Split messages into turns. One left open before `started`, when its process or fork began, joins no later one."""
    turns: list[list[Message]] = []
    last: Message | None = None  # the latest step of the latest turn
    for message in _without_notes(messages):
        if not turns or _begins_a_turn(message, turns[-1], last, started):
            # A reply takes with it the prompts that the turn before has left.
            left = turns[-1].index(last) + 1 if last and message.is_a_step else None
            turns.append(turns[-1][left:] if left else [])
            if left:
                del turns[-2][left:]
            last = None
        turns[-1].append(message)
        last = message if message.is_a_step else last
    return list(map(Turn, turns))


def _without_notes(messages: Sequence[Message]) -> Iterator[Message]:
    """If 2.x cannot compact a full context, its mark blames the context. The compaction's note has the true cause."""
    cause: Message | None = None
    for message in messages:
        if message.kind == "note":
            cause = message if message.failure.will_pass else cause
        else:
            is_blamed = message.ending == "failed"
            yield replace(message, error=cause.error, failure=cause.failure) if cause and is_blamed else message
            cause = cause if message.kind == "reply" and message.error else None


def _begins_a_turn(message: Message, turn: Sequence[Message], last: Message | None, started: float) -> bool:
    if not last:
        return message.kind == "chore" or (message.kind == "prompt" and turn[-1].written < started < message.created)
    if message.is_a_step:
        has_been_woken = last.kind == "mark" and turn[-1].kind == "nudge"
        was_left = last.ending in ("failed", "stopped") or (last.completed is None and turn[-1] is not last)
        return (last.kind == "mark" and not has_been_woken) or (was_left and message.kind == "reply")
    if last.completed is None:
        return last.written < started < message.created and message.kind != "nudge"
    if message.created < last.completed:
        return False
    if message.kind == "nudge" and last.ending in (None, "finished") and (message.job or last.kind == "reply"):
        return False  # a job in the background has ended, or a full context is being compacted
    return bool(last.ending or last.was_refused) or message.created > last.completed + _BETWEEN_STEPS_SECONDS
