"""Starting, stopping, waking and prompting a teammate's server. Hold the record's lock for each."""

import os
import time
from pathlib import Path

from ..base.errors import TrayError
from ..opencode import binary, server
from ..state.model import Intent
from ..state.team_orders import MCP_NAME
from ..system import process, stops
from ..system.host import host
from . import definition, models, permissions, roster, viewers
from .records import Record

_TOOLS_SECONDS = 150


def start(record: Record) -> Record:
    """Only a running server knows the user's rules, and it reads ours only as it starts. So it may take two."""
    record = _start(record, is_news=not record.session)
    try:
        rules = permissions.rules_to_repeat(record, record.api.permission_rules(record.directory))
    except BaseException:
        stop(record, "sleep")
        raise
    if rules == record.users_rules:
        return record
    stop(record, "sleep")
    return _start(record.saved(users_rules=rules), is_news=False)


def _start(record: Record, is_news: bool) -> Record:
    server.existing_folder(record.directory)
    program = record.program if Path(record.program).exists() else str(binary.find())
    record = record.saved(phase="starting", starter=host.identify(os.getpid()), program=program)
    port, password = server.free_port(), server.new_password()
    environment = definition.environment(record, port, password, is_news)
    started = server.start(Path(program), ["serve", *server.loopback_flags(port)], record.directory, environment, port)
    try:
        return record.saved(
            started=time.time(),
            process=started.process,
            url=started.endpoint.url,
            password=password,
            generation_number=started.access.generation.number,
        )
    except BaseException:
        stops.stop(started.process, "sleep")
        raise


def await_tools(record: Record) -> None:
    deadline = time.monotonic() + _TOOLS_SECONDS
    while (status := record.api.mcp_status(record.directory, MCP_NAME)) != "connected":
        if status == "failed" or time.monotonic() > deadline:
            raise TrayError(f"The team's tools did not start ({status}). Run `opencode-tray mcp` to see why.")
        time.sleep(0.03)
    # 2.x offers the tools only 100 ms after it says "connected", and announces that nowhere. Asking again
    # makes sure that the server too, however busy the machine, has been running in the meantime.
    if record.generation.waits_for_tools:
        return
    for pause in (0.11, 0.03, 0.03):
        time.sleep(pause)
        record.api.mcp_status(record.directory, MCP_NAME)


def confirm(record: Record) -> Record:
    assert record.process
    roster.update(record.team, record.name, pid=record.process.pid)
    return record.saved(phase="running", starter=None)


def stop(record: Record, intent: Intent) -> None:
    """Its viewer, its server, and the tools and MCP servers that would outlive that."""
    children = process.descendants_of(record.process) if record.process else []
    if record.process:
        stops.stop(record.process, intent)
    process.end(children)
    viewers.close_viewer(record)


def put_to_sleep(record: Record, intent: Intent = "sleep") -> Record:
    record = record.saved(phase="sleeping", reopen_window=record.reopen_window or viewers.has_window(record))
    stop(record, intent)
    roster.update(record.team, record.name, pid=0, pane="")
    return record.saved(window=None, password="")


def wake(record: Record) -> Record:
    """On the same session. If that fails, it is as it was."""
    if record.present_phase == "running":
        return record
    was_sleeping = record.phase == "sleeping"
    asleep = record = record if was_sleeping else put_to_sleep(record)
    try:
        with models.first_start_alone():
            record = start(record)
        await_tools(record)
        record = confirm(record)
    except BaseException:
        stop(record, "sleep")
        asleep.saved(phase="sleeping" if was_sleeping else "running")
        raise
    try:
        return viewers.open_viewer(record) if record.reopen_window else record
    except TrayError:
        return record  # it works all the same, and "Go to terminal" gives the reason


def prompt(record: Record, text: str) -> None:
    record.api.prompt(record.session, record.directory, text, record.agent, record.model)
