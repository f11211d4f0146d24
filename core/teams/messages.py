"""Sending. A message is safe in the inbox first, and then wakes its recipient."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..base.errors import BadInput, TrayError
from ..system import programs
from . import definition, inbox, names, records, roster, servers, store, tasks
from .names import LEAD
from .task_graph import Change, Task


def _structured(kind: str, **fields: Any) -> str:
    return json.dumps({"type": kind, **fields}, separators=(",", ":"), ensure_ascii=False)


def _deliver(team: str, name: str, text: str) -> str:
    """Says what kept it from being read at once, if anything did."""
    if name == LEAD or not records.load(team, name):
        return ""
    try:
        with records.lock(team, name):
            record = records.load(team, name)
            if not record or record.present_phase == "gone":
                return f" {name} is not running; it is in the inbox. `opencode-tray team restart` brings {name} back."
            servers.prompt(servers.wake(record), text)
    except TrayError as error:
        return f" It is in the inbox, but {name} could not be woken: {error}"
    return ""


def send(team: str, sender: str, recipient: str, text: str, summary: str = "") -> str:
    store.check_text(summary, "summary")
    if not store.check_text(text, "message").strip():
        raise BadInput("The message is empty. Write something.")
    roster.member(team, sender)
    inbox.append(team, recipient, sender, text, summary, roster.member(team, recipient).get("color"))
    return f"Message sent to {recipient}." + _deliver(team, recipient, f"Message from {sender}:\n\n{text}")


def broadcast(team: str, sender: str, text: str, summary: str) -> str:
    store.check_text(summary, "summary")
    text = store.check_text(text, "message") or summary
    if not text.strip():
        raise BadInput("The message is empty. Write something.")
    roster.member(team, sender)
    others = [each["name"] for each in roster.teammates(roster.read(team)) if each["name"] != sender]

    def send_one(name: str) -> str:
        try:
            inbox.append(team, name, sender, text, summary)
        except TrayError as error:
            return f" Not sent to {name}: {error}"
        return _deliver(team, name, f"Message from {sender} to everyone:\n\n{text}")

    with ThreadPoolExecutor(8) as pool:
        return f"Broadcast sent to {len(others)} teammate(s)." + "".join(pool.map(send_one, others))


def request_shutdown(team: str, name: str, reason: str) -> tuple[str, str]:
    """The request's id, and what happened."""
    names.require_lead("ask a teammate to shut down")
    roster.teammate(team, name)
    request_id = f"shutdown-{int(time.time() * 1000)}@{name}"
    fields = {"from": LEAD, "reason": store.check_text(reason, "reason"), "timestamp": inbox.timestamp()}
    inbox.append(team, name, LEAD, _structured("shutdown_request", requestId=request_id, **fields))
    ask = f'Shutdown request {request_id} from {LEAD}: {reason}\n\nAnswer with a "shutdown_response" message.'
    return request_id, f"Shutdown request sent to {name}." + _deliver(team, name, ask)


def answer_shutdown(team: str, sender: str, request_id: str, approve: bool, reason: str) -> str:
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
        inbox.append(team, LEAD, sender, reason or "Shutdown rejected", "shutdown_rejected")
        return f"Shutdown rejected for request {request_id}."
    place = {"paneId": member.get("tmuxPaneId", ""), "backendType": member.get("backendType", "tmux")}
    fields = {"requestId": request_id[:200], "from": sender, "timestamp": inbox.timestamp(), **place}
    inbox.append(team, LEAD, sender, _structured("shutdown_approved", **fields))
    if record and record.leaves_on_approval:
        # From outside, since this process ends with the teammate.
        programs.start(programs.own_command("_retire", "--", team, sender), None, orphan=True)
    return f"Shutdown approved for request {request_id}."


def answer_plan(team: str, name: str, approve: bool, feedback: str) -> str:
    names.require_lead("approve or reject a plan")
    roster.teammate(team, name)
    store.check_text(feedback, "feedback")
    if not approve:
        inbox.append(team, name, LEAD, feedback or "Plan rejected", "plan_rejected")
        return f"Plan rejected for {name}." + _deliver(team, name, f"{LEAD} rejected your plan.\n\n{feedback}")
    inbox.append(team, name, LEAD, _structured("plan_approval", approved=True), "plan_approved")
    if records.load(team, name):
        _lift_plan_mode(team, name)
    return f"Plan approved for {name}." + _deliver(
        team, name, f"{LEAD} approved your plan. Carry it out.\n\n{feedback}"
    )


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


def update_task(team: str, task_id: str, change: Change, actor: str) -> Task:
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
        if (owner := each.get("owner")) not in (None, actor):
            text = f"Task {each['id']} is no longer blocked: {each['subject']}"
            inbox.append(team, owner, actor, text, "task_unblocked")
            _deliver(team, owner, f"{text}\n\n{each['description']}")
    return task
