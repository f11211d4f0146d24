"""What can be offered for a request. Allow is only ever offered beside the whole of it."""

from collections.abc import Iterator, Sequence

from ....core.base.text import clip, one_line
from ....core.service import commands
from ....core.state.model import Request
from . import clicks
from .rows import Row, item, note, paragraph

_REQUESTS_SHOWN = 3
_WHOLE_AT_MOST = 60
_QUESTION_AT_MOST = 160
_OPTIONS_AT_MOST = 12


def shows_whole(text: str) -> bool:
    return text == clip(text, _WHOLE_AT_MOST) and text == one_line(text)


def wording(request: Request) -> str:
    # A line break ends a command, so it must not read as a space.
    return 'run "{}"'.format(request.text.replace("\n", " ↵ ")) if request.is_command else request.text


def wider_pattern(request: Request) -> str:
    """What Always allow would save."""
    patterns = ", ".join(request.always)
    return patterns if request.is_command or not patterns else f"{request.permission} {patterns}"


def choices(request: Request) -> list[Row]:
    if not request.answerable:
        return []
    reject = item("Reject", commands.Decide(request.id, "reject"))
    if request.questions:
        question = request.questions[0]
        is_whole = len(request.questions) == 1 and len(one_line(question.text)) <= _QUESTION_AT_MOST
        is_simple = is_whole and not question.multiple and len(question.options) <= _OPTIONS_AT_MOST
        options = (
            [item(each, commands.Answer(request.id, ((each,),))) for each in question.options] if is_simple else []
        )
        needs_dialog = question.free_text or not options
        return [
            *options,
            *([item("Other…" if options else "Answer…", clicks.Review(request.id))] if needs_dialog else []),
            reject,
        ]
    if not shows_whole(request.text):
        return [item("Review…", clicks.Review(request.id)), reject]
    rows = [item("Allow once", commands.Decide(request.id, "once"))]
    if request.always and shows_whole(wider_pattern(request)):
        rows.append(item(f"Always allow {wider_pattern(request)}", commands.Decide(request.id, "always")))
    has_more = request.preview or (request.always and len(rows) == 1)
    return [*rows, reject, *([item("Review…", clicks.Review(request.id))] if has_more else [])]


def request_groups(requests: Sequence[Request]) -> Iterator[list[Row]]:
    for request in requests[:_REQUESTS_SHOWN]:
        text = wording(request)
        whole = (
            [note(request.id, text)]
            if shows_whole(request.text)
            else paragraph(request.id, text, 6 if request.questions else 3)
        )
        yield [*whole, *choices(request)]
    if requests[_REQUESTS_SHOWN:]:
        yield [note("later requests", f"{len(requests) - _REQUESTS_SHOWN} more after these")]
