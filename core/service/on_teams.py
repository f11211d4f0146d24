"""Carrying out the team commands."""

import contextlib
from typing import assert_never

from ..base.errors import BadInput, TrayError
from ..base.files import change_stamp
from ..opencode import binary
from ..opencode.server import existing_folder
from ..state import outcomes
from ..state.team_health import TeamReport
from ..state.team_orders import Progress
from ..state.team_records import Message
from ..teams import health, inbox, lifecycle, messages, models, names, records, roster, spawner, task_graph, tasks
from ..teams.idle_sleep import IdleSleep
from . import control
from . import team_commands as asked


def carry_out(command: asked.TeamCommand, progress: Progress) -> outcomes.AnyOutcome:
    match command:
        case asked.Spawn(order):
            return spawner.spawn(order, progress)
        case asked.SpawnInRole(directory, role):
            return spawner.spawn(spawner.order_for_role(directory, role), progress)
        case asked.ShowTeammate(team, name):
            return _show(team, name)
        case asked.RestartTeammate(team, name):
            return lifecycle.restart(team, name)
        case asked.ShutDownTeammate(team, name):
            return lifecycle.shut_down(team, name)
        case asked.KillTeammate(team, name):
            return lifecycle.kill(team, name)
        case asked.RetireTeammate(team, name):
            return lifecycle.retire(team, name)
        case asked.SendMessage(team, recipient, text, summary, sender):
            return messages.send(team, names.acting_as(team, sender), recipient, text, summary)
        case asked.Broadcast(team, text, summary, sender):
            return messages.broadcast(team, names.acting_as(team, sender), text, summary)
        case asked.RequestShutdown(team, name, reason):
            return messages.request_shutdown(team, name, reason)
        case asked.AnswerShutdown(team, request_id, approve, reason, sender):
            return messages.answer_shutdown(team, names.acting_as(team, sender), request_id, approve, reason)
        case asked.AnswerPlan(team, name, approve, feedback):
            return messages.answer_plan(team, name, approve, feedback)
        case asked.CreateTeam(team, description, project, lead_session):
            return lifecycle.create_team(team, description, project, lead_session)
        case asked.DeleteTeam(team):
            return lifecycle.delete_team(team)
    assert_never(command)


def data_for(command: asked.TeamDataCommand) -> object:
    match command:
        case asked.ListTeamNames():
            return roster.team_names()
        case asked.SuggestName(team, role):
            return spawner.free_name(names.checked(team, "team"), role)
        case asked.ReadTeam(team):
            return roster.read(_own(team))
        case asked.CheckTeams():
            return [_report(team) for team in roster.team_names()]
        case asked.CheckTeam(team):
            return health.of_team(_own(team))
        case asked.CheckTeammate(team, name):
            return health.of_member(team, roster.teammate(_own(team), name))
        case asked.IsTeammateBusy(team, name):
            return lifecycle.is_busy(records.load(team, name))
        case asked.ReadInbox():
            return _read_inbox(command)
        case asked.StampInbox(team, name):
            return change_stamp(inbox.path(team, name)) or ()
        case asked.CreateTask(team, subject, description, active_form, metadata):
            return tasks.create(_own(team), subject, description, active_form, metadata)
        case asked.UpdateTask(team, task_id, change):
            return messages.update_task(team, task_id, change, names.acting_as(team))
        case asked.ListTasks(team):
            return list(tasks.read_all(_own(team)).values())
        case asked.ReadTask(team, task_id):
            return task_graph.get(tasks.read_all(_own(team)), task_id)
        case asked.FindOpenCode():
            return binary.find()
        case asked.ListModels(folder):
            return models.available(existing_folder(folder))
        case asked.SleepWhenIdle():
            if me := names.own_identity():
                IdleSleep(me).start()
            return me
        case asked.SleepUnlessBusy(team, name, last_message):
            lifecycle.sleep_if_idle(team, name, last_message)
            return None
    assert_never(command)


def _show(team: str, name: str) -> outcomes.Shown:
    shown = lifecycle.show(team, name)
    with contextlib.suppress(TrayError):  # no tray may run
        if record := records.load(team, name):
            control.call(control.SEEN, {"session": record.session}, timeout=5)
    return shown


def _own(team: str) -> str:
    """Refuses a teammate that names another team."""
    names.acting_as(team)
    return team


def _report(team: str) -> TeamReport:
    try:
        return TeamReport(team, health.of_team(team))
    except TrayError as error:
        return TeamReport(team, error=str(error))


def _read_inbox(command: asked.ReadInbox) -> list[Message]:
    team, name = command.team, command.name
    if (me := names.acting_as(team, name)) != name:
        raise BadInput(f"That inbox is not yours. Use agent_name={me!r}.")
    if not inbox.path(team, name).exists():
        roster.member(team, name)
    return inbox.read(team, name, command.unread_only, command.mark_as_read)
