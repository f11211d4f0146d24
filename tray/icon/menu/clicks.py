"""What a click can mean: a command for the service, or one of the icon's own."""

from collections.abc import Callable

from msgspec import Struct

from ....core.service.commands import Command
from ....core.state.outcomes import AnyOutcome

# About as long as it takes to see that a row or a banner has moved, and not to click.
SETTLE_SECONDS = 1.0


class Review(Struct, frozen=True):
    request_id: str


class RejectWithReason(Struct, frozen=True):
    request_id: str


class WriteReply(Struct, frozen=True):
    session: str


class ReadResult(Struct, frozen=True):
    session: str


class Present(Struct, frozen=True, eq=False):
    """What came of `next`, when a key ran it."""

    outcome: AnyOutcome


class ShowReport(Struct, frozen=True):
    pid: int


class ShowEvents(Struct, frozen=True):
    pass


class MoveUp(Struct, frozen=True):
    """Gives a row to an entry that had no room in the menu."""

    key: str


class Acknowledge(Struct, frozen=True):
    """For a notification that leads nowhere. With no action at all, a click on it would clear all of ours on GNOME."""


class Misplaced(Struct, frozen=True):
    """A click on something weighty that had only just moved under the pointer."""


class Outdated(Struct, frozen=True):
    """A click on a notification that has been used, or that an earlier tray has left behind."""


class NewTeammate(Struct, frozen=True):
    pass


class WriteMessage(Struct, frozen=True):
    team: str
    name: str


class PopUpMenu(Struct, frozen=True):
    """For a tray that can show no menu of its own."""


class Quit(Struct, frozen=True):
    pass


Action = (
    Command[AnyOutcome]
    | Review
    | RejectWithReason
    | WriteReply
    | ReadResult
    | Present
    | ShowReport
    | ShowEvents
    | MoveUp
    | Acknowledge
    | Misplaced
    | Outdated
    | NewTeammate
    | WriteMessage
    | PopUpMenu
    | Quit
)
Act = Callable[[Action], None]
