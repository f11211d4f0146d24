"""What can be done to a teammate once it exists."""

import contextlib
import time
from collections.abc import Iterator

from ..base.errors import BadInput, TrayError
from ..system import windowing
from . import definition, inbox, messages, names, records, roster, servers, tasks, viewers, worktrees
from .records import Record

_LAST_WORDS_SECONDS = 10
_ANSWER_SECONDS = 120


@contextlib.contextmanager
def _record_of(team: str, name: str) -> Iterator[Record]:
    roster.teammate(team, name)
    with records.lock(team, name):
        record = records.load(team, name)
        if not record or not record.session:
            raise BadInput(f"{name} was not started by opencode-tray, or never got going. Kill it and spawn it again.")
        yield record


def is_busy(record: Record | None) -> bool:
    with contextlib.suppress(TrayError):
        return bool(
            record and record.present_phase == "running" and record.api.is_busy(record.session, record.directory)
        )
    return False


def kill(team: str, name: str) -> str:
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    notes = []
    with records.lock(team, name):
        if record := records.load(team, name):
            servers.stop(record, "stop")
            if record.agent_file:
                definition.remove_agent_file(record.agent_file)
            notes.append(worktrees.remove_if_spent(record.worktree) if record.worktree else "")
        else:
            notes.append(
                "Another program started it, and its pane or PID may be someone else's by now: close it yourself."
            )
        roster.remove(team, name)
        records.remove(team, name)
    try:
        tasks.release(team, name)
    except TrayError as error:
        notes.append(f"Its tasks were not released: {error}")
    return " ".join(filter(None, [f"{name} has left team {team}.", *notes]))


def retire(team: str, name: str) -> str:
    """Ends a teammate that has agreed to it, once its turn is over."""
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    record = records.load(team, name)
    if record and record.present_phase != "gone" and not record.has_approved_shutdown:
        raise BadInput(f"{name} has not approved a shutdown. Send it a shutdown_request, or force kill it.")
    deadline = time.monotonic() + _LAST_WORDS_SECONDS
    while is_busy(record) and time.monotonic() < deadline:
        time.sleep(0.1)
    return kill(team, name)


def shut_down(team: str, name: str) -> str:
    """The polite way for a user, who has no lead to process the answer."""
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    record = records.load(team, name)
    if not record:
        return messages.request_shutdown(team, name, "The user asks you to stop.")[1]
    if record.present_phase in ("gone", "sleeping"):
        return kill(team, name)
    with _record_of(team, name) as record:
        record.saved(leaves_on_approval=True)
    since = len(inbox.read(team, names.LEAD))
    messages.request_shutdown(team, name, "The user asks you to stop.")
    deadline = time.monotonic() + _ANSWER_SECONDS
    while time.monotonic() < deadline:
        if not records.load(team, name):
            kept = record.worktree and worktrees.remove_if_spent(record.worktree)
            return f"{name} has shut down. {kept or ''}".strip()
        for answer in inbox.read(team, names.LEAD)[since:]:
            if (answer.get("from"), answer.get("summary")) == (name, "shutdown_rejected"):
                raise TrayError(f"{name} declined: {answer['text'][:300]!r}. Ask again later, or force kill it.")
        time.sleep(0.2)
    return f"{name} has not answered yet, and will leave when it agrees. Force kill ends it now."


def restart(team: str, name: str) -> str:
    names.require_lead("restart a teammate")
    with _record_of(team, name) as record:
        record = servers.wake(servers.put_to_sleep(record, "restart") if record.present_phase == "running" else record)
    return f"{name} is running again as PID {record.process and record.process.pid}."


def show(team: str, name: str) -> str:
    with _record_of(team, name) as record:
        record = servers.wake(record)
        if not viewers.has_window(record):
            viewers.close_viewer(record)
            record = viewers.open_viewer(record)
    viewer = record.window.process if record.window else None
    return (windowing.bring_up(viewer.pid) if viewer else None) or f"{name}'s window is open."


def sleep_if_idle(team: str, name: str, last_message: str) -> None:
    with _record_of(team, name) as record:
        if record.present_phase == "running" and not record.api.is_busy(record.session, record.directory):
            last = record.api.last_message(record.session, record.directory)
            if (last.id if last else "") == last_message:
                servers.put_to_sleep(record)


def delete_team(team: str) -> str:
    names.require_lead("delete a team")
    roster.delete(team)
    return f"Team {team} was deleted."
