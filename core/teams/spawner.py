"""The one way in which a teammate is made, for the tray, the command line and the MCP server."""

import contextlib
import os
import uuid
from collections.abc import Callable

from msgspec import Struct

from ..base.errors import BadInput, TrayError
from ..opencode import binary, server
from ..opencode.api import ModelChoice
from ..system import process
from . import definition, inbox, models, names, records, roles, roster, servers, store, viewers, worktrees
from .records import Record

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


def spawn(order: Order, progress: Progress = len) -> Record:
    """A failure at any step undoes all the earlier ones."""
    record, project = _validated(order)
    with contextlib.ExitStack() as held, contextlib.ExitStack() as undo:
        _register(order, record, project, undo)
        held.enter_context(records.lock(record.team, record.name))
        undo.callback(held.close)  # or Windows would not let the team's folder go
        undo.callback(records.remove, record.team, record.name)
        record = record.saved()
        if not inbox.path(record.team, record.name).exists():
            undo.callback(inbox.remove, record.team, record.name)
        inbox.append(record.team, record.name, names.LEAD, order.prompt, read=True)
        if record.worktree:
            progress("Making its worktree")
            worktrees.create(record.worktree)
            undo.callback(worktrees.remove_if_spent, record.worktree)
        progress("Starting OpenCode")
        record = _start_session(order, record, undo)
        if record.line == 2:
            servers.await_tools(record)
        if record.backend == "desktop":
            # Only now: its own server must not find the file, or it would set up the .opencode folder.
            written = definition.write_agent_file(record)
            undo.callback(definition.remove_agent_file, written)
            record = record.saved(agent_file=written)
        if record.backend != "headless":
            progress("Opening its window")
            record = viewers.open_viewer(record)
            undo.callback(viewers.close_viewer, record)
        servers.prompt(record, order.prompt)
        progress("Prompt accepted")
        if record.line == 1:
            servers.await_tools(record)  # it holds the turn back for them by itself
        roster.update(record.team, record.name, model=(record.model or _model_for(order, record)).name)
        record = servers.confirm(record)
        undo.pop_all()
    return record


def describe(record: Record) -> str:
    where = f" on branch {record.worktree.branch}, in {record.directory}" if record.worktree else ""
    running_as = f"{record.backend}, PID {record.process and record.process.pid}"
    watch = f"See it with `opencode-tray team open {record.team} {record.name}`."
    return f"{record.name} is at work in team {record.team}{where} ({running_as}). {watch}"


def _validated(order: Order) -> tuple[Record, str]:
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
    return Record(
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


def _register(order: Order, record: Record, project: str, undo: contextlib.ExitStack) -> None:
    if order.create_team:
        with contextlib.suppress(roster.TeamExists):
            roster.create(order.team, "", project, str(uuid.uuid4()))
            undo.callback(_delete_if_empty, order.team)
    backend_type = viewers.backend_type(record.backend)
    roster.add(order.team, order.name, order.prompt, record.directory, backend_type, order.plan_first)
    undo.callback(roster.remove, order.team, order.name)


def _delete_if_empty(team: str) -> None:
    with contextlib.suppress(TrayError):
        roster.delete(team)


def _model_for(order: Order, record: Record) -> ModelChoice:
    return models.choose(*record.api.models(record.directory), order.model, order.effort, order.prefer_speed)


def _start_session(order: Order, record: Record, undo: contextlib.ExitStack) -> Record:
    with models.first_start_alone():
        try:
            record = servers.start(record)
        except server.EndedAtOnce:
            record = servers.start(record)  # someone may have taken the port, or held the database
        undo.callback(servers.stop, record, "sleep")
        # Listing the models takes a second. If OpenCode may choose, that can wait until the prompt is in.
        has_wishes = order.model not in ("", "auto") or order.effort or order.prefer_speed
        model = _model_for(order, record) if has_wishes else None
        session = record.api.create_session(record.directory, f"{record.name}@{record.team}", record.agent, model)
    return record.saved(model=model, session=session)
