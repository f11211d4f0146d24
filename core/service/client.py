"""The way in for every process but the tray: the command line, the MCP server and a window.

Each command imports what it needs when it is sent.
"""

from collections.abc import Iterator
from typing import cast

import msgspec

from ..state import outcomes
from ..state.model import Snapshot
from ..state.team_orders import Progress
from . import control
from .commands import CleanUp, Command, LocalCommand, MonitorCommand, ReadUsage, Result
from .team_commands import TeamCommand, TeamDataCommand

_COMMAND_SECONDS = 300


def send(command: Command[Result], progress: Progress = lambda step: None) -> Result:
    # Each handler's cases return what the command's own class declares, which mypy cannot follow.
    return cast(Result, _carry_out(command, progress))


def snapshots() -> Iterator[Snapshot]:
    """The tray's snapshot now, then again after each change, until it quits. A slow reader skips to the newest."""
    return (msgspec.convert(each, Snapshot) for each in control.stream(control.SUBSCRIBE))


def _carry_out(command: Command[object], progress: Progress) -> object:
    if isinstance(command, MonitorCommand):
        return _through_the_monitor(command)
    if isinstance(command, LocalCommand):
        from . import on_this_machine

        return on_this_machine.carry_out(command)
    if isinstance(command, ReadUsage):
        from .spending import usage_of_this_user

        return usage_of_this_user(command.days, command.by)
    from . import on_teams

    if isinstance(command, TeamCommand):
        return on_teams.carry_out(command, progress)
    assert isinstance(command, TeamDataCommand), command
    return on_teams.data_for(command)


def _through_the_monitor(command: MonitorCommand) -> object:
    fields = msgspec.to_builtins(command)
    try:
        reply = control.call(fields.pop("command"), fields, _COMMAND_SECONDS)
    except control.NotRunning:
        if isinstance(command, CleanUp):
            raise  # only the tray knows whose children they were
        from .assembly import carry_out_once

        return carry_out_once(command)
    return outcomes.SaidByOlderTray(reply) if isinstance(reply, str) else msgspec.convert(reply, outcomes.AnyOutcome)
