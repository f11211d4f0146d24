"""The one way in which a teammate is made, for the tray, the command line and the MCP server."""

import contextlib
import os
import uuid
from collections.abc import Callable

from msgspec import Struct

from opencode_tray.core import process
from opencode_tray.core.errors import BadInput, TrayError
from opencode_tray.core.launch import binary, server
from opencode_tray.core.opencode.api import ModelChoice
from opencode_tray.core.teams import definition, inbox, models, names, roles, roster, running, store, viewers, worktrees
from opencode_tray.core.teams import seat as seats
from opencode_tray.core.teams.seat import Seat

Progress = Callable[[str], object]


class Order(Struct, frozen=True):
    team: str
    name: str
    prompt: str
    directory: str | None = None
    backend: str = "auto"
    model: str = "auto"
    role: str = ""
    instructions: str = ""
    effort: str | None = None
    prefer_speed: bool = False
    plan_first: bool = False
    auto_close: bool = True
    worktree: bool = False
    create_team: bool = True


def spawn(order: Order, progress: Progress = len) -> Seat:
    """A failure at any step undoes all the earlier ones."""
    seat, project = _validated(order)
    with contextlib.ExitStack() as held, contextlib.ExitStack() as undo:
        _register(order, seat, project, undo)
        held.enter_context(seats.lock(seat.team, seat.name))
        undo.callback(held.close)  # or Windows would not let the team's folder go
        undo.callback(seats.remove, seat.team, seat.name)
        seat = seat.saved()
        if not inbox.path(seat.team, seat.name).exists():
            undo.callback(inbox.remove, seat.team, seat.name)
        inbox.append(seat.team, seat.name, names.LEAD, order.prompt, read=True)
        if seat.worktree:
            progress("Making its worktree")
            worktrees.create(seat.worktree)
            undo.callback(worktrees.remove_if_spent, seat.worktree)
        progress("Starting OpenCode")
        seat = _start_session(order, seat, undo)
        if seat.line == 2:
            running.await_tools(seat)
        if seat.backend == "desktop":
            # Only now: its own server must not find the file, or it would set up the .opencode folder.
            written = definition.write_agent_file(seat)
            undo.callback(definition.remove_agent_file, written)
            seat = seat.saved(agent_file=written)
        if seat.backend != "headless":
            progress("Opening its window")
            seat = viewers.open_viewer(seat)
            undo.callback(viewers.close_viewer, seat)
        running.prompt(seat, order.prompt)
        progress("Prompt accepted")
        if seat.line == 1:
            running.await_tools(seat)  # it holds the turn back for them by itself
        roster.update(seat.team, seat.name, model=(seat.model or _model_for(order, seat)).name)
        seat = running.confirm(seat)
        undo.pop_all()
    return seat


def describe(seat: Seat) -> str:
    where = f" on branch {seat.worktree.branch}, in {seat.directory}" if seat.worktree else ""
    running_as = f"{seat.backend}, PID {seat.process and seat.process.pid}"
    watch = f"See it with `opencode-tray team open {seat.team} {seat.name}`."
    return f"{seat.name} is at work in team {seat.team}{where} ({running_as}). {watch}"


def _validated(order: Order) -> tuple[Seat, str]:
    """Everything that can be refused before anything is written."""
    names.require_lead("spawn a teammate")
    names.checked(order.team, "team")
    names.checked_teammate(order.name)
    if not store.check_text(order.prompt, "prompt").strip():
        raise BadInput("The prompt is empty. Say what the teammate should do.")
    if "\0" in store.check_text(order.instructions, "instruction text", definition.MAX_INSTRUCTIONS_BYTES):
        raise BadInput("The instructions hold a NUL character. Remove it.")
    role = roles.checked(order.role)
    if not order.create_team:
        roster.read(order.team)
    project = directory = server.existing_folder(order.directory)
    backend, tree = viewers.resolve(order.backend), None
    if order.worktree:
        tree, directory = worktrees.plan(project, order.team, order.name)
    return Seat(
        order.team,
        order.name,
        backend,
        directory,
        definition.agent_name(order.name, project),
        str(binary.find()),
        role,
        order.instructions,
        order.plan_first,
        order.auto_close,
        starter=process.identify(os.getpid()),
        worktree=tree,
    ), project


def _register(order: Order, seat: Seat, project: str, undo: contextlib.ExitStack) -> None:
    if order.create_team:
        with contextlib.suppress(roster.TeamExists):
            roster.create(order.team, "", project, str(uuid.uuid4()))
            undo.callback(_delete_if_empty, order.team)
    backend_type = viewers.backend_type(seat.backend)
    roster.add(order.team, order.name, order.prompt, seat.directory, backend_type, order.plan_first)
    undo.callback(roster.remove, order.team, order.name)


def _delete_if_empty(team: str) -> None:
    with contextlib.suppress(TrayError):
        roster.delete(team)


def _model_for(order: Order, seat: Seat) -> ModelChoice:
    return models.choose(*seat.api.models(seat.directory), order.model, order.effort, order.prefer_speed)


def _start_session(order: Order, seat: Seat, undo: contextlib.ExitStack) -> Seat:
    with models.first_start_alone():
        try:
            seat = running.start(seat)
        except server.EndedAtOnce:
            seat = running.start(seat)  # someone may have taken the port, or held the database
        undo.callback(running.stop, seat, "sleep")
        # Listing the models takes a second. If OpenCode may choose, that can wait until the prompt is in.
        has_wishes = order.model not in ("", "auto") or order.effort or order.prefer_speed
        model = _model_for(order, seat) if has_wishes else None
        session = seat.api.create_session(seat.directory, f"{seat.name}@{seat.team}", seat.agent, model)
    return seat.saved(model=model, session=session)
