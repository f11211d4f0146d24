"""Sending. A message is safe in the inbox first, and then wakes its recipient."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..base import helpers
from ..base.errors import BadInput, TrayError
from ..state import outcomes
from ..state.team_orders import LEAD, TaskChange
from ..state.team_records import Task
from ..system import run_helper
from . import definition, inbox, names, records, roster, servers, store, tasks

# The summary by which the other server too marks a refusal.
SHUTDOWN_REJECTED = "shutdown_rejected"


def _structured(kind: str, **fields: Any) -> str:
    return json.dumps({"type": kind, **fields}, separators=(",", ":"), ensure_ascii=False)


def _deliver(team: str, name: str, text: str) -> outcomes.Unread | None:
    if name == LEAD or not records.load(team, name):
        return None
    try:
        with records.lock(team, name):
            record = records.load(team, name)
            if not record or record.present_phase == "gone":
                return outcomes.Unread(name, "not_running")
            servers.prompt(servers.wake(record), text)
    except TrayError as error:
        return outcomes.Unread(name, "not_woken", str(error))
    return None


def send(team: str, sender: str, recipient: str, text: str, summary: str = "") -> outcomes.MessageSent:
    store.check_text(summary, "summary")
    if not store.check_text(text, "message").strip():
        raise BadInput("The message is empty. Write something.")
    roster.member(team, sender)
    colour = roster.member(team, recipient).get("color")
    inbox.append(team, recipient, sender, text, summary, colour)
    return outcomes.MessageSent(
        sender, recipient, colour, _deliver(team, recipient, f"Message from {sender}:\n\n{text}")
    )


def broadcast(team: str, sender: str, text: str, summary: str) -> outcomes.BroadcastSent:
    store.check_text(summary, "summary")
    text = store.check_text(text, "message") or summary
    if not text.strip():
        raise BadInput("The message is empty. Write something.")
    roster.member(team, sender)
    others = [each["name"] for each in roster.teammates(roster.read(team)) if each["name"] != sender]

    def send_one(name: str) -> outcomes.Unread | None:
        try:
            inbox.append(team, name, sender, text, summary)
        except TrayError as error:
            return outcomes.Unread(name, "not_stored", str(error))
        return _deliver(team, name, f"Message from {sender} to everyone:\n\n{text}")

    with ThreadPoolExecutor(8) as pool:
        return outcomes.BroadcastSent(len(others), tuple(filter(None, pool.map(send_one, others))))


def request_shutdown(team: str, name: str, reason: str) -> outcomes.ShutdownRequested:
    names.require_lead("ask a teammate to shut down")
    roster.teammate(team, name)
    request_id = f"shutdown-{int(time.time() * 1000)}@{name}"
    fields = {"from": LEAD, "reason": store.check_text(reason, "reason"), "timestamp": inbox.timestamp()}
    inbox.append(team, name, LEAD, _structured("shutdown_request", requestId=request_id, **fields))
    ask = f'Shutdown request {request_id} from {LEAD}: {reason}\n\nAnswer with a "shutdown_response" message.'
    return outcomes.ShutdownRequested(name, request_id, _deliver(team, name, ask))


def answer_shutdown(team: str, sender: str, request_id: str, approve: bool, reason: str) -> outcomes.ShutdownAnswered:
    member = roster.teammate(team, sender)
    store.check_text(reason, "reason")
    record = None
    if records.load(team, sender):
        with records.lock(team, sender):
            if record := records.load(team, sender):
                record = record.saved(
                    has_approved_shutdown=approve, leaves_on_approval=approve and record.leaves_on_approval
                )
    if not approve:
        inbox.append(team, LEAD, sender, reason or "Shutdown rejected", SHUTDOWN_REJECTED)
        return outcomes.ShutdownAnswered(request_id, approved=False)
    place = {"paneId": member.get("tmuxPaneId", ""), "backendType": member.get("backendType", "tmux")}
    fields = {"requestId": request_id[:200], "from": sender, "timestamp": inbox.timestamp(), **place}
    inbox.append(team, LEAD, sender, _structured("shutdown_approved", **fields))
    if record and record.leaves_on_approval:
        # From outside, since this process ends with the teammate.
        run_helper.detached(helpers.Retire(team, sender))
    return outcomes.ShutdownAnswered(request_id, approved=True)


def answer_plan(team: str, name: str, approve: bool, feedback: str) -> outcomes.PlanAnswered:
    names.require_lead("approve or reject a plan")
    roster.teammate(team, name)
    store.check_text(feedback, "feedback")
    if approve:
        inbox.append(team, name, LEAD, _structured("plan_approval", approved=True), "plan_approved")
        if records.load(team, name):
            _lift_plan_mode(team, name)
        verdict = f"{LEAD} approved your plan. Carry it out."
    else:
        inbox.append(team, name, LEAD, feedback or "Plan rejected", "plan_rejected")
        verdict = f"{LEAD} rejected your plan."
    return outcomes.PlanAnswered(name, approve, _deliver(team, name, f"{verdict}\n\n{feedback}"))


def _lift_plan_mode(team: str, name: str) -> None:
    with records.lock(team, name):
        record = records.load(team, name)
        if record and record.awaits_plan_approval:
            record = record.saved(awaits_plan_approval=False)
            if record.agent_file:
                definition.remove_agent_file(record.agent_file)
                record = record.saved(agent_file=None)
            if record.present_phase == "running":
                servers.put_to_sleep(record)  # a server reads its permissions only as it starts


def update_task(team: str, task_id: str, change: TaskChange, actor: str) -> Task:
    task, freed = tasks.update(team, task_id, change, actor)
    if change.owner and task["status"] != "deleted":
        about = {"taskId": task["id"], "subject": task["subject"], "description": task["description"]}
        text = _structured("task_assignment", **about, assignedBy=actor, timestamp=inbox.timestamp())
        inbox.append(team, change.owner, actor, text, read=change.owner == actor)
        if change.owner != actor:
            waits = f" It is blocked by task {', '.join(task['blockedBy'])}." if task["blockedBy"] else ""
            given = f"{actor} assigned you task {task['id']}: {task['subject']}.{waits}\n\n{task['description']}"
            _deliver(team, change.owner, given)
    for each in freed:
        if (owner := each.get("owner")) and owner != actor:
            text = f"Task {each['id']} is no longer blocked: {each['subject']}"
            inbox.append(team, owner, actor, text, "task_unblocked")
            _deliver(team, owner, f"{text}\n\n{each['description']}")
    return task
