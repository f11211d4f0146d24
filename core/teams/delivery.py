"""Getting each message into a teammate's session once, and in order.

What a killed sender leaves undone is done by the teammate's own MCP server, or by a helper where that does not run.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..base import helpers, stored
from ..base.errors import TrayError, explain
from ..opencode.api import Api, new_prompt_id
from ..state import outcomes
from ..state.team_orders import LEAD
from ..state.team_records import Message
from ..system import process, run_helper
from . import definition, inbox, outbox, records, servers
from .outbox import Parcel
from .records import Record

_STORING_SECONDS = 60


def post(team: str, name: str, message: Message, prompt: str) -> outcomes.Unread | None:
    """Raises only if the message was not stored."""
    if name == LEAD or not records.load(team, name):
        inbox.append(team, name, message)
        return None
    with records.lock(team, name):
        if not (record := records.load(team, name)):
            return outcomes.Unread(name, "not_stored", "It has just left the team.")
        with understudy_for(record):
            outbox.add(team, name, message, prompt)
            return deliver(record)


@contextlib.contextmanager
def understudy_for(record: Record, even_if_awake: bool = False) -> Iterator[None]:
    """It waits for the record's lock, which it gets only if we are killed."""
    is_needed = even_if_awake or record.present_phase == "sleeping" or record.is_on_the_service
    helper = run_helper.detached(helpers.Deliver(record.team, record.name)) if is_needed else None
    yield
    process.end([helper] if helper else [])


def deliver(record: Record) -> outcomes.Unread | None:
    """Wakes it if need be. Hold its lock."""
    try:
        record = _out_of_plan_mode_if_approved(record)
        if record.present_phase == "gone":
            return outcomes.Unread(record.name, "not_running")
        hand_over(servers.wake(record))
    except (TrayError, OSError) as error:
        return outcomes.Unread(record.name, "not_woken", explain(error))
    return None


def _out_of_plan_mode_if_approved(record: Record) -> Record:
    """The approval's own message does it, so that a killed sender leaves both or neither."""
    waiting = outbox.waiting(record.team, record.name) if record.awaits_plan_approval else []
    if not any(parcel and parcel.approves_the_plan for parcel in (stored.load(path, Parcel) for path in waiting)):
        return record
    if record.present_phase == "running" and not record.is_on_the_service:
        record = servers.put_to_sleep(record)  # a server reads its permissions only as it starts
    record = record.saved(awaits_plan_approval=False)
    return definition.write_agent_file(record) if record.agent_file else record


def deliver_what_is_left(team: str, name: str) -> None:
    if not records.load(team, name):
        return
    with records.lock(team, name):
        if (record := records.load(team, name)) and outbox.has_any(team, name):
            deliver(record)


def hand_over(record: Record, is_starting: bool = False) -> None:
    """To a server that runs. Hold its lock."""
    api = record.patient_api if is_starting else record.api
    for path in outbox.waiting(record.team, record.name):
        parcel = stored.load(path, Parcel)
        if parcel and not (parcel.prompt_id and api.has_prompt(record.session, record.directory, parcel.prompt_id)):
            _prompt(record, api, path, parcel)
        path.unlink()


def _prompt(record: Record, api: Api, path: Path, parcel: Parcel) -> None:
    # An earlier attempt may still be on its way to the same server, which takes two with one id as one.
    if not parcel.prompt_id or parcel.server != record.process:
        parcel = replace(parcel, prompt_id=new_prompt_id(), server=record.process)
        stored.save(path, parcel)
    api.prompt(record.session, record.directory, parcel.prompt, record.agent, record.model, parcel.prompt_id)
    deadline = time.monotonic() + _STORING_SECONDS
    while not api.has_prompt(record.session, record.directory, parcel.prompt_id):  # 1.x answers before it has
        if time.monotonic() > deadline:
            raise TrayError(f"OpenCode took the message for {record.name}, but did not store it. See OpenCode's log.")
        time.sleep(0.02)
