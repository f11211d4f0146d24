"""Carrying out the jobs that this program gives to a copy of itself. Each imports only its own code."""

import gc
import json
import sys
from collections.abc import Sequence
from typing import assert_never

import msgspec

from ...core.base import helpers


def run(arguments: Sequence[str]) -> int:
    match helper := helpers.from_arguments(arguments):
        case helpers.TakeOver(address):
            from ...core.system.handoff import take_over

            return take_over(address)
        case helpers.StartOrphan():
            from ...core.system.posix.orphans import be_the_parent

            be_the_parent()
        case helpers.RaiseWindow(pid):
            from ...core.system.host import host

            return 0 if host.raise_window(pid) else 1
        case helpers.FindX11Tray():
            from ..icon.shells.linux import has_x11_tray

            return 0 if has_x11_tray() else 1
        case helpers.NotifyWithPlyer():
            from ..icon.notify.routes import show_with_plyer

            show_with_plyer(*json.load(sys.stdin))
        case helpers.OpenDialog():
            from ..window import answer_the_icon

            answer_the_icon()
        case helpers.ServeMcp():
            _serve_mcp()
        case helpers.CarryOutCommand() | helpers.Retire() | helpers.SleepIfIdle():
            _on_a_team(helper)
        case _:
            assert_never(helper)
    return 0


def _serve_mcp() -> None:
    gc.disable()  # the SDK's import makes many lasting objects, and a teammate's first turn waits for it
    from ..mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()


def _on_a_team(helper: helpers.CarryOutCommand | helpers.Retire | helpers.SleepIfIdle) -> None:
    from ...core.service import client, team_commands
    from ...core.system import run_helper

    match helper:
        case helpers.Retire(team, name):
            client.send(team_commands.RetireTeammate(team, name))
        case helpers.SleepIfIdle(team, name, last_message):
            client.send(team_commands.SleepUnlessBusy(team, name, last_message))
        case helpers.CarryOutCommand():
            run_helper.answer(lambda given: client.send(msgspec.convert(given, team_commands.TeamCommand)))
