"""Giving a terminal program a window, and bringing up the window of one that has it."""

import contextlib
import subprocess
import sys
from typing import Literal

from msgspec import Struct

from ..base.errors import TrayError
from ..state.model import ProcessId
from . import programs, terminal, tmux
from .handoff import Job, hand_off
from .process import ancestry, environment_of

Place = Literal["tmux", "terminal"]


class Window(Struct, frozen=True):
    process: ProcessId | None
    pane: tmux.Pane | None = None


def best_place() -> Place | None:
    if sys.platform != "win32" and tmux.is_installed():
        return "tmux"
    return "terminal" if terminal.is_available() else None


def open_window(job: Job, place: Place | None, session: str, title: str) -> Window:
    if place is None:
        raise TrayError("There is nowhere to open a terminal. Install tmux.")
    if place == "terminal":
        return Window(hand_off(job, terminal.open_window))
    panes: list[tmux.Pane] = []
    try:
        process = hand_off(job, lambda command: panes.append(tmux.open_window(session, title, command)))
    except BaseException:
        for pane in panes:
            tmux.close(pane)
        raise
    return Window(process, panes[0])


def bring_up(pid: int) -> str | None:
    """Says what was done. None if the process has no window that we can reach."""
    socket = environment_of(pid).get("TMUX", "").rsplit(",", 2)[0]
    pane = tmux.pane_running(socket, [each.pid for each in ancestry(pid)]) if socket else None
    if not pane:
        return "Brought its window to the front." if _raise(pid) else None
    if client := tmux.show(pane):
        _raise(client)
        return "Switched to its tmux pane."
    attach = tmux.command(pane.socket, "attach-session", "-t", pane.id)
    if not terminal.is_available():
        return f"No tmux client is open. Run: tmux -S {pane.socket} attach -t {pane.id}"
    hand_off(Job(attach, None, programs.clean_environment()), terminal.open_window)
    return "Opened its tmux pane in a new terminal."


def _raise(pid: int) -> bool:
    # In a process of its own: Xlib would stay in the tray's memory, and Windows allows one console each.
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        return programs.run(programs.own_command("_raise", str(pid))).returncode == 0
    return False
