"""The back ends. Each only decides how the user sees a teammate."""

import sys
from pathlib import Path

from opencode_tray.core import process
from opencode_tray.core.errors import BadInput, TrayError
from opencode_tray.core.launch import desktop, programs, terminal, tmux, windows
from opencode_tray.core.launch.handoff import Job
from opencode_tray.core.opencode import credentials
from opencode_tray.core.teams import roster
from opencode_tray.core.teams.seat import Seat

BACKENDS = ("auto", "tmux", "terminal", "desktop", "headless")


def resolve(backend: str) -> str:
    """The back end to use, once it is known to be there."""
    match backend:
        case "auto":
            return windows.best_place() or "headless"
        case "tmux":
            tmux.command(None)
        case "terminal" | "windows_terminal":
            if not terminal.is_available():
                raise TrayError("No terminal window can be opened here. Use the tmux or headless back end.")
            return "terminal"
        case "desktop":
            desktop.find()
        case _ if backend != "headless":
            raise BadInput(f"{backend[:80]!r} is not a back end. Use {', '.join(BACKENDS)}.")
    return backend


def backend_type(backend: str) -> str:
    """Its name in config.json."""
    return "windows_terminal" if backend == "terminal" and sys.platform == "win32" else backend


def has_window(seat: Seat) -> bool:
    window = seat.window
    return bool(window and process.is_running(window.process) and (not window.pane or tmux.is_ours(window.pane)))


def open_viewer(seat: Seat) -> Seat:
    if seat.backend == "desktop":
        desktop.open_desktop(desktop.link(seat.directory, seat.session if seat.line == 2 else None))
        return seat
    environment = {**programs.environment_for(Path(seat.program)), **credentials.as_environment(seat.password)}
    job = Job([seat.program, *seat.api.viewer_arguments(seat.session, seat.directory)], seat.directory, environment)
    place = "terminal" if seat.backend == "terminal" else "tmux" if seat.backend == "tmux" else windows.best_place()
    window = windows.open_window(job, place, f"opencode-{seat.team}", seat.name)
    seat = seat.saved(window=window, reopen_window=False)
    roster.update(seat.team, seat.name, tmuxPaneId=window.pane.id if window.pane else "")
    return seat


def close_viewer(seat: Seat) -> None:
    """Desktop is shared by everything that the user does in it, and is never ended."""
    if seat.window and (viewer := seat.window.process):
        family = [viewer, *process.descendants_of(viewer)]
        if seat.window.pane:
            tmux.close(seat.window.pane)
        process.end(family)
