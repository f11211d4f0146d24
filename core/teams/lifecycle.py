"""What can be done to a teammate once it exists."""

import contextlib
import time
from collections.abc import Iterator

from opencode_tray.core.errors import BadInput, TrayError
from opencode_tray.core.launch import windows
from opencode_tray.core.teams import definition, inbox, messages, names, roster, running, tasks, viewers, worktrees
from opencode_tray.core.teams import seat as seats
from opencode_tray.core.teams.seat import Seat

_LAST_WORDS_SECONDS = 10
_ANSWER_SECONDS = 120


@contextlib.contextmanager
def _seat_of(team: str, name: str) -> Iterator[Seat]:
    roster.teammate(team, name)
    with seats.lock(team, name):
        seat = seats.load(team, name)
        if not seat or not seat.session:
            raise BadInput(f"{name} was not started by opencode-tray, or never got going. Kill it and spawn it again.")
        yield seat


def is_busy(seat: Seat | None) -> bool:
    with contextlib.suppress(TrayError):
        return bool(seat and seat.standing == "running" and seat.api.is_busy(seat.session, seat.directory))
    return False


def kill(team: str, name: str) -> str:
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    notes = []
    with seats.lock(team, name):
        if seat := seats.load(team, name):
            running.stop(seat, "stop")
            if seat.agent_file:
                definition.remove_agent_file(seat.agent_file)
            notes.append(worktrees.remove_if_spent(seat.worktree) if seat.worktree else "")
        else:
            notes.append(
                "Another program started it, and its pane or PID may be someone else's by now: close it yourself."
            )
        roster.remove(team, name)
        seats.remove(team, name)
    try:
        tasks.release(team, name)
    except TrayError as error:
        notes.append(f"Its tasks were not released: {error}")
    return " ".join(filter(None, [f"{name} has left team {team}.", *notes]))


def retire(team: str, name: str) -> str:
    """Ends a teammate that has agreed to it, once its turn is over."""
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    seat = seats.load(team, name)
    if seat and seat.standing != "gone" and not seat.has_approved_shutdown:
        raise BadInput(f"{name} has not approved a shutdown. Send it a shutdown_request, or force kill it.")
    deadline = time.monotonic() + _LAST_WORDS_SECONDS
    while is_busy(seat) and time.monotonic() < deadline:
        time.sleep(0.1)
    return kill(team, name)


def shut_down(team: str, name: str) -> str:
    """The polite way for a user, who has no lead to process the answer."""
    names.require_lead("end a teammate")
    roster.teammate(team, name)
    seat = seats.load(team, name)
    if not seat:
        return messages.request_shutdown(team, name, "The user asks you to stop.")[1]
    if seat.standing in ("gone", "sleeping"):
        return kill(team, name)
    with _seat_of(team, name) as seat:
        seat.saved(leaves_on_approval=True)
    since = len(inbox.read(team, names.LEAD))
    messages.request_shutdown(team, name, "The user asks you to stop.")
    deadline = time.monotonic() + _ANSWER_SECONDS
    while time.monotonic() < deadline:
        if not seats.load(team, name):
            kept = seat.worktree and worktrees.remove_if_spent(seat.worktree)
            return f"{name} has shut down. {kept or ''}".strip()
        for answer in inbox.read(team, names.LEAD)[since:]:
            if (answer.get("from"), answer.get("summary")) == (name, "shutdown_rejected"):
                raise TrayError(f"{name} declined: {answer['text'][:300]!r}. Ask again later, or force kill it.")
        time.sleep(0.2)
    return f"{name} has not answered yet, and will leave when it agrees. Force kill ends it now."


def restart(team: str, name: str) -> str:
    names.require_lead("restart a teammate")
    with _seat_of(team, name) as seat:
        seat = running.wake(running.put_to_sleep(seat, "restart") if seat.standing == "running" else seat)
    return f"{name} is running again as PID {seat.process and seat.process.pid}."


def show(team: str, name: str) -> str:
    with _seat_of(team, name) as seat:
        seat = running.wake(seat)
        if not viewers.has_window(seat):
            viewers.close_viewer(seat)
            seat = viewers.open_viewer(seat)
    viewer = seat.window.process if seat.window else None
    return (windows.bring_up(viewer.pid) if viewer else None) or f"{name}'s window is open."


def sleep_if_idle(team: str, name: str, last_message: str) -> None:
    with _seat_of(team, name) as seat:
        if seat.standing == "running" and not seat.api.is_busy(seat.session, seat.directory):
            last = seat.api.last_message(seat.session, seat.directory)
            if (last.id if last else "") == last_message:
                running.put_to_sleep(seat)


def delete_team(team: str) -> str:
    names.require_lead("delete a team")
    roster.delete(team)
    return f"Team {team} was deleted."
