"""Keeping an agent from doing what only the user may. It is a guard, not a sandbox."""

import contextlib
import os
import time
from collections.abc import Sequence

import msgspec

from ..base import markers
from ..base.errors import TrayError
from ..opencode.command_line import is_cli_name
from ..state.events import make_team_event
from ..state.masking import masked
from ..state.model import Event, EventName, Teammate
from ..system.inspection import UNREADABLE, ancestry, environment_of
from . import control, history

# A tool that has detached itself from its parents still carries what OpenCode gave it.
_GIVEN_TO_TOOLS = {"OPENCODE_PID", "OPENCODE_SESSION_ID", markers.TEAMMATE}


def is_an_agents(caller: int | None, instance_pids: Sequence[int | None] = ()) -> bool:
    """So is one that cannot be looked at."""
    try:
        family = ancestry(caller) if caller else []
        below_opencode = any(each.pid in instance_pids or is_cli_name(each.name()) for each in family)
    except UNREADABLE:
        return True
    return not caller or not family or below_opencode or not _GIVEN_TO_TOOLS.isdisjoint(environment_of(caller))


def refuse_agents(caller: int | None, instance_pids: Sequence[int | None]) -> None:
    if is_an_agents(caller, instance_pids):
        raise TrayError(
            "An agent may not answer, prompt or stop a session. Run this in a terminal of your own, or use the menu."
        )


def require_the_user(who: Teammate, action: str) -> None:
    """For a command that runs in its sender's own process."""
    if is_an_agents(os.getpid()):
        text = f"An agent tried to {action}."
        record(make_team_event(EventName.COMMAND_REFUSED, who, None, time.time(), source="agent", text=text))
        raise TrayError(f"An agent may not {action}. Run this in a terminal of your own, or use the window.")


def record(event: Event) -> None:
    """Through the tray if one runs, so that the hook hears of it too."""
    try:
        control.call(control.REPORT, msgspec.to_builtins(event), timeout=5)
    except TrayError:
        with contextlib.suppress(TrayError, OSError):  # what was done stays done
            history.append(masked([event], None)[0])
