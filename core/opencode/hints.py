"""Hints: an event, a list or a log line, reduced to the session to read again and any fact that is not stored."""

from typing import Literal

from msgspec import Struct

from ..state.model import Decision, Request
from .record.shapes import Message


class Hint(Struct, frozen=True):
    kind: Literal[
        "changed",  # its record may have changed
        "runs",  # in this process
        "speaks",  # its model is writing, which is not stored until the end
        "retries",  # for the reason in `text`, at `until`
        "errs",  # with `text`, which may not be stored
        "asks",  # `request`; with no session of its own, `text` is its title
        "answered",  # `text` is the request's id
        "left",  # its turn, as far as the log says
        "stopped",  # by someone's abort
        "opened",  # the folder
        "closed",  # the folder, or with none, all
        "deaf",  # the folder's requests cannot all be listed
    ]
    session: str = ""
    directory: str | None = None
    time: float = 0.0  # by OpenCode's clock, if it says
    text: str = ""
    until: float = 0.0
    request: Request | None = None
    decision: Decision | Literal["answer"] | None = None
    is_progress: bool = False  # a step or a call has begun or ended, and another event will tell if the turn does
    paid: Message | None = None  # a step's cost, since its session may be deleted before we read it
