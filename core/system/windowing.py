"""Giving a terminal program a window, and bringing up the window of one that has it."""

from typing import Literal

from msgspec import Struct

from ..base import helpers
from ..base.errors import TrayError
from ..state import outcomes
from ..state.model import ProcessId
from . import run_helper, tmux
from .environment import clean_environment
from .handoff import hand_off
from .host import host
from .inspection import ancestry, environment_of
from .interface import Launch

WindowKind = Literal["tmux", "terminal"]


class Window(Struct, frozen=True):
    process: ProcessId | None
    pane: tmux.Pane | None = None


def best_place() -> WindowKind | None:
    if host.is_posix and tmux.is_installed():
        return "tmux"
    return "terminal" if host.can_open_terminal() else None


def open_window(launch: Launch, place: WindowKind | None, session: str, title: str) -> Window:
    if place is None:
        raise TrayError("There is nowhere to open a terminal. Install tmux.")
    if place == "terminal":
        return Window(hand_off(launch, host.open_terminal))
    panes: list[tmux.Pane] = []
    try:
        process = hand_off(launch, lambda command: panes.append(tmux.open_window(session, title, command)))
    except BaseException:
        for pane in panes:
            tmux.close(pane)
        raise
    return Window(process, panes[0])


def bring_up(pid: int) -> outcomes.WindowShown | outcomes.NoTmuxClient | None:
    """None if the process has no window that we can reach."""
    socket = environment_of(pid).get("TMUX", "").rsplit(",", 2)[0]
    pane = tmux.pane_running(socket, [each.pid for each in ancestry(pid)]) if socket else None
    if not pane:
        return outcomes.WindowShown("raised") if _raise(pid) else None
    if client := tmux.show(pane):
        _raise(client)
        return outcomes.WindowShown("switched_pane")
    attach = tmux.command(pane.socket, "attach-session", "-t", pane.id)
    if not host.can_open_terminal():
        return outcomes.NoTmuxClient(pane.socket, pane.id)
    hand_off(Launch(attach, None, clean_environment()), host.open_terminal)
    return outcomes.WindowShown("attached_pane")


def _raise(pid: int) -> bool:
    return run_helper.succeeds(helpers.RaiseWindow(pid))
