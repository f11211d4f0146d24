"""What a turn has done so far: its words, calls, files and todos, and whether it goes round in a loop."""

import itertools
from collections.abc import Sequence

from ...state.model.work import NO_FINISH_REASON, Work
from .shapes import Call, Message, SessionRow
from .turns import Turn
from .worth_a_look import path_from

_MAX_CALLS = 50
_MAX_FILES = 2000
_HARMLESS_TOOLS = ("read", "grep", "glob", "list", "webfetch", "websearch", "todowrite", "question", "skill")
# A round of this many different calls is still a loop.
_LONGEST_ROUND = 8
# 1.x asks again at once, and for ever, when the provider gives no finish reason.
_ENDLESS_STEPS = 5


def work_of(turn: Turn, earlier: Sequence[Turn], head: SessionRow, loop_repeats: int) -> Work:
    """Sum up what a turn has done. The prompt, the reply and the todos may be those of an earlier turn."""
    latest_first = [message for each in (turn, *reversed(earlier)) for message in reversed(each.messages)]
    prompt = next((each for each in latest_first if each.kind == "prompt"), None)
    task = next((each for each in latest_first if each.is_a_task), None)
    reply = next((each for each in latest_first if each.kind == "reply" and each.text), None)
    folder = head.info.directory or "/"
    top = path_from(folder, head.way_to_the_top)
    lists = (
        call.about.todos
        for message in latest_first
        for call in reversed(message.calls)
        if call.about.tool == "todowrite" and call.status == "done"
    )
    open_calls = turn.last.calls if turn.last and turn.last.completed is None else ()
    # A snapshot also has what others changed meanwhile, so it counts only where nothing else says what a step did.
    in_snapshots = (
        path_from(top, file) for step in turn.steps if any(map(_may_change_any_file, step.calls)) for file in step.files
    )
    edited = (
        path_from(step.folder or folder, path)
        for step in turn.steps
        for call in step.calls
        if call.status == "done" and call.about.is_an_edit
        for path in call.about.paths
    )
    return Work(
        prompt=task.text if task else "",
        prompted_at=prompt.created if prompt else 0.0,
        reply=reply.text if reply else "",
        reply_message=reply.id if reply and reply in turn.steps else None,
        todos=next(lists, head.todos),
        began=turn.began,
        calls=tuple(call.about for call in open_calls if call.status in ("writing", "running"))[-_MAX_CALLS:],
        snapshot_files=frozenset(itertools.islice(in_snapshots, _MAX_FILES)),
        edited_files=frozenset(itertools.islice(edited, _MAX_FILES)),
        loop=loop_in(turn.messages, loop_repeats) if loop_repeats else "",
        is_housekeeping=turn.is_housekeeping,
        provider=turn.last_reply.model.partition("/")[0] if turn.last_reply else "",
        is_carried_on=bool(prompt and prompt is not task),
        has_had_an_answer=any(map(_is_an_answer, turn.steps)),
    )


def _may_change_any_file(call: Call) -> bool:
    """Whether a call is a command or the like. An edit names its files, and a subagent has steps of its own."""
    return not (call.about.tool in _HARMLESS_TOOLS or call.about.is_an_edit or call.subagent)


def _is_an_answer(step: Message) -> bool:
    """Whether the model has got a step through. A call counts at once, since it may wait hours for the user."""
    has_called = any(call.status != "writing" for call in step.calls)
    return step.kind == "reply" and not step.error and not step.retry and (has_called or bool(step.finish))


def loop_in(messages: Sequence[Message], repeats: int) -> str:
    """The call that has given the same result too often, with nothing new since. A prompt starts the count again."""
    counts: dict[tuple[object, ...], int] = {}
    loop, endless = "", 0
    for message in messages:
        if message.kind == "prompt":
            counts = dict.fromkeys(counts, 0)
        elif message.finish:
            endless = endless + 1 if message.finish == "unknown" and not message.calls else 0
        for call in (each for each in message.calls if each.status in ("done", "failed")):
            if call.status == "failed" and loop:  # it is also how the last call ends when the loop is stopped
                continue
            if (key := _key_of(call)) not in counts:
                # Anything new is progress, so a pause between polls whose result changes is no loop either.
                counts, loop = dict.fromkeys(list(counts)[1 - _LONGEST_ROUND :], 0) if key else {}, ""
            if key:
                counts[key] = counts.get(key, 0) + 1
                loop = loop or (call.about.summary if counts[key] >= repeats else "")
    return NO_FINISH_REASON if endless >= _ENDLESS_STEPS else loop


def _key_of(call: Call) -> tuple[object, ...]:
    about = call.about
    return (
        ()
        if about.waits_for_mail or about.arguments_hash is None
        else (about.tool, about.arguments_hash, call.result_hash)
    )
