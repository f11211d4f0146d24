"""Starting, stopping, waking and prompting a teammate's server. Hold the seat's lock for each."""

import os
import time
from pathlib import Path

from opencode_tray.core import intents, process
from opencode_tray.core.errors import TrayError
from opencode_tray.core.launch import binary, server
from opencode_tray.core.teams import definition, models, roster, viewers
from opencode_tray.core.teams.seat import Seat

_TOOLS_SECONDS = 150


def start(seat: Seat) -> Seat:
    server.existing_folder(seat.directory)
    program = seat.program if Path(seat.program).exists() else str(binary.find())
    seat = seat.saved(phase="starting", starter=process.identify(os.getpid()), program=program)
    port, password = server.free_port(), server.new_password()
    environment = definition.environment(seat, port, password)
    started = server.start(Path(program), server.private_arguments(port), seat.directory, environment, port)
    try:
        line = models.api_of(started).line
        where = {"process": started.process, "url": started.endpoint.url, "password": password, "line": line}
        return seat.saved(started=time.time(), **where)
    except BaseException:
        intents.stop(started.process, "sleep")
        raise


def await_tools(seat: Seat) -> None:
    deadline = time.monotonic() + _TOOLS_SECONDS
    while (status := seat.api.mcp_status(seat.directory, definition.MCP_NAME)) != "connected":
        if status == "failed" or time.monotonic() > deadline:
            raise TrayError(f"The team's tools did not start ({status}). Run `opencode-tray mcp` to see why.")
        time.sleep(0.03)
    # 2.x offers the tools only 100 ms after it says "connected", and announces that nowhere. Asking again
    # makes sure that the server too, however busy the machine, has been running in the meantime.
    for pause in (0.11, 0.03, 0.03) if seat.line == 2 else ():
        time.sleep(pause)
        seat.api.mcp_status(seat.directory, definition.MCP_NAME)


def confirm(seat: Seat) -> Seat:
    assert seat.process
    roster.update(seat.team, seat.name, processId=seat.process.pid)
    return seat.saved(phase="running", starter=None)


def stop(seat: Seat, intent: intents.Intent) -> None:
    """Its viewer, its server, and the tools and MCP servers that would outlive that."""
    children = process.descendants_of(seat.process) if seat.process else []
    if seat.process:
        intents.stop(seat.process, intent)
    process.end(children)
    viewers.close_viewer(seat)


def put_to_sleep(seat: Seat, intent: intents.Intent = "sleep") -> Seat:
    seat = seat.saved(phase="sleeping", reopen_window=seat.reopen_window or viewers.has_window(seat))
    stop(seat, intent)
    roster.update(seat.team, seat.name, processId=0, tmuxPaneId="")
    return seat.saved(window=None, password="")


def wake(seat: Seat) -> Seat:
    """On the same session. If that fails, it is as it was."""
    if seat.standing == "running":
        return seat
    was_sleeping = seat.phase == "sleeping"
    asleep = seat = seat if was_sleeping else put_to_sleep(seat)
    try:
        with models.first_start_alone():
            seat = start(seat)
        await_tools(seat)
        seat = confirm(seat)
    except BaseException:
        stop(seat, "sleep")
        asleep.saved(phase="sleeping" if was_sleeping else "running")
        raise
    try:
        return viewers.open_viewer(seat) if seat.reopen_window else seat
    except TrayError:
        return seat  # it works all the same, and "Go to terminal" gives the reason


def prompt(seat: Seat, text: str) -> None:
    seat.api.prompt(seat.session, seat.directory, text, seat.agent, seat.model)
