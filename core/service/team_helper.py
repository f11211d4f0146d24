"""Team commands for the tray, which leaves them to a helper so that their imports do not stay in its memory."""

import msgspec

from ..base import helpers
from ..base.errors import BadInput, TrayError
from ..state import outcomes
from ..state.model import Teammate
from ..system import run_helper
from .team_commands import RestartTeammate, TeamCommand

_TIMEOUT_SECONDS = 600


def in_a_helper(command: TeamCommand) -> outcomes.AnyOutcome:
    reply = run_helper.ask(helpers.CarryOutCommand(), command, _TIMEOUT_SECONDS)
    outcome: outcomes.AnyOutcome = msgspec.convert(reply, outcomes.AnyOutcome)
    return outcome


def restart_teammate(teammate: Teammate) -> None:
    try:
        in_a_helper(RestartTeammate(teammate.team, teammate.name))
    except BadInput as error:
        raise TrayError(str(error)) from None  # the user gave only a PID, and that was right
