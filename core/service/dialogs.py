"""What the icon asks a window to show, and what comes back. A window has a process of its own."""

import msgspec
from msgspec import Struct

from ..base import helpers
from ..state import outcomes
from ..state.model import Request
from ..system import run_helper
from .commands import Answer, Decide


class Form(Struct, frozen=True, tag=True):
    pass


class RequestForm(Form, frozen=True):
    name: str
    request: Request
    always_covers: str


class TeammateForm(Form, frozen=True):
    projects: tuple[str, ...]


class MessageForm(Form, frozen=True):
    team: str
    name: str


class PromptForm(Form, frozen=True):
    session: str
    title: str
    last_reply: str


class ReasonForm(Form, frozen=True):
    request_id: str
    action: str


class ReportForm(Form, frozen=True):
    text: str
    title: str = "Crash report"


class MenuEntry(Struct, frozen=True):
    label: str  # none for a separator
    number: int | None  # None if it cannot be chosen
    checked: bool
    children: tuple["MenuEntry", ...]


class MenuForm(Form, frozen=True):
    entries: tuple[MenuEntry, ...]


AnyForm = RequestForm | TeammateForm | MessageForm | PromptForm | ReasonForm | ReportForm | MenuForm


class Closed(Struct, frozen=True):
    """With no field set, the user only closed it."""

    reply: Decide | Answer | None = None
    chosen_number: int | None = None
    message: outcomes.MessageSent | None = None
    spawned: outcomes.Spawned | None = None


def show(form: AnyForm) -> Closed:
    return msgspec.convert(run_helper.ask(helpers.OpenDialog(), form, timeout=None), Closed)
