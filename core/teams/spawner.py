"""The one way in which a teammate is made, for the tray, the command line and the MCP server."""

import contextlib
import itertools
import os
import re
import uuid

from ..base.errors import BadInput, TrayError
from ..base.text import folder_name
from ..opencode import binary, server
from ..state import outcomes
from ..state.language_models import ModelChoice
from ..state.roles import ROLES
from ..state.team_orders import LEAD, Progress, SpawnOrder
from ..system.host import host
from . import definition, inbox, models, names, records, roster, servers, store, viewers, worktrees
from .records import Record


def spawn(order: SpawnOrder, progress: Progress) -> outcomes.Spawned:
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
        inbox.append(record.team, record.name, LEAD, order.prompt, read=True)
        if record.worktree:
            progress("making_worktree")
            worktrees.create(record.worktree)
            undo.callback(worktrees.remove_if_spent, record.worktree)
        progress("starting_server")
        record = _start_session(order, record, undo)
        if not record.generation.waits_for_tools:
            servers.await_tools(record)
        if record.backend == "desktop":
            # Only now: its own server must not find the file, or it would set up the .opencode folder.
            written = definition.write_agent_file(record)
            undo.callback(definition.remove_agent_file, written)
            record = record.saved(agent_file=written)
        if record.backend != "headless":
            progress("opening_window")
            record = viewers.open_viewer(record)
            undo.callback(viewers.close_viewer, record)
        servers.prompt(record, order.prompt)
        progress("prompt_accepted")
        if record.generation.waits_for_tools:
            servers.await_tools(record)
        model = (record.model or _model_for(order, record)).name
        roster.update(record.team, record.name, model=model)
        record = servers.confirm(record)
        undo.pop_all()
    return _outcome(record, model)


def order_for_role(directory: str, role: str) -> SpawnOrder:
    """The role's usual task, in a team named after the project."""
    team = re.sub(r"[^A-Za-z0-9_-]+", "-", folder_name(directory)).strip("-")[:64] or "team"
    return SpawnOrder(team, free_name(team, role), ROLES[role].default_task, directory, role=role)


def free_name(team: str, role: str) -> str:
    members = roster.read(team)["members"] if roster.config_path(team).exists() else []
    taken, stem = {each["name"].lower() for each in members}, role or "helper"
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([stem], numbered) if each not in taken)


def _outcome(record: Record, model: str) -> outcomes.Spawned:
    return outcomes.Spawned(
        team=record.team,
        name=record.name,
        backend=record.backend,
        pid=record.process.pid if record.process else None,
        directory=record.directory,
        model=model,
        session=record.session,
        pane=record.window.pane.id if record.window and record.window.pane else None,
        branch=record.worktree.branch if record.worktree else None,
    )


def _validated(order: SpawnOrder) -> tuple[Record, str]:
    """Everything that can be refused before anything is written."""
    names.require_lead("spawn a teammate")
    names.checked(order.team, "team")
    names.checked_teammate(order.name)
    if not store.check_text(order.prompt, "prompt").strip():
        raise BadInput("The prompt is empty. Say what the teammate should do.")
    if "\0" in store.check_text(order.instructions, "instruction text", definition.MAX_INSTRUCTIONS_BYTES):
        raise BadInput("The instructions hold a NUL character. Remove it.")
    if order.role and order.role not in ROLES:
        raise BadInput(f"{order.role[:80]!r} is not a role. Use {', '.join(ROLES)}, or none.")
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
        order.role,
        order.instructions,
        order.plan_first,
        order.auto_close,
        starter=host.identify(os.getpid()),
        worktree=tree,
    ), project


def _register(order: SpawnOrder, record: Record, project: str, undo: contextlib.ExitStack) -> None:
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


def _model_for(order: SpawnOrder, record: Record) -> ModelChoice:
    return models.choose(*record.api.models(record.directory), order.model, order.effort, order.prefer_speed)


def _start_session(order: SpawnOrder, record: Record, undo: contextlib.ExitStack) -> Record:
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
