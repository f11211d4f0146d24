"""What a click can mean: a command for the service, or one of the icon's own."""

from collections.abc import Callable

from msgspec import Struct

from ....core.service.commands import Command
from ....core.state.outcomes import AnyOutcome


class Review(Struct, frozen=True):
    request_id: str


class ShowReport(Struct, frozen=True):
    pid: int


class NewTeammate(Struct, frozen=True):
    pass


class WriteMessage(Struct, frozen=True):
    team: str
    name: str


class PopUpMenu(Struct, frozen=True):
    """For a tray that can show no menu of its own."""


class Quit(Struct, frozen=True):
    pass


Action = Command[AnyOutcome] | Review | ShowReport | NewTeammate | WriteMessage | PopUpMenu | Quit
Act = Callable[[Action], None]
