"""A teammate's health, from its process and its session. It needs no tray."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from ..base import config
from ..base.errors import TrayError
from ..base.threads import later
from ..opencode import http
from ..opencode.lines import HEARTBEAT, server_events
from ..opencode.probe import probe
from ..opencode.unanswered import UNRESPONSIVE_SECONDS
from ..state.model.teams import Condition, MemberReport, RosterEntry
from . import lead_mail, notices, records, roster, turns
from .records import Record
from .steps import latest_steps
from .work import ledger, noted

GRACE_SECONDS = 30
_LISTEN_SECONDS = 3
_LAST_MESSAGES = 4


def of_team(team: str) -> tuple[MemberReport, ...]:
    entries = roster.teammates(roster.read(team))
    with ThreadPoolExecutor(16) as pool:
        return tuple(pool.map(lambda entry: of_member(team, entry), entries))


def of_member(team: str, entry: RosterEntry) -> MemberReport:
    plan_waits, worktree = False, None
    try:
        condition = _condition(record := records.load(team, entry["name"]))
        plan_waits = bool(record and lead_mail.has_a_plan_from(record))
        if record and record.worktree and (tree := ledger.load(team, record.name)):
            worktree = noted.latest_info(tree)
    except TrayError as error:
        condition = Condition("unreadable", str(error))
    backend = "terminal" if entry.get("backendType") == "windows_terminal" else entry.get("backendType")
    pid, pane = entry.get("processId") or None, entry.get("tmuxPaneId")
    return MemberReport(entry["name"], backend, pid, pane, condition, plan_waits, worktree)


def _condition(record: Record | None) -> Condition:
    if not record:
        return Condition("foreign")
    match record.present_phase:
        case "gone":
            return Condition("ended", turns.progress_of(record).failure)
        case "starting":
            return Condition("starting")
        case "sleeping":
            return Condition("asleep", turns.progress_of(record).failure)
    try:
        probe(record.api.endpoint, UNRESPONSIVE_SECONDS, record.generation)
    except http.Unreachable:
        is_young = time.time() - record.started < GRACE_SECONDS
        return Condition("starting") if is_young else Condition("unresponsive", seconds=UNRESPONSIVE_SECONDS)
    return _of_session(record)


def _of_session(record: Record) -> Condition:
    activity_hints = [each for each in record.api.activity_hints([record.directory]) if each.session]
    if record.is_on_the_service:
        activity_hints = [each for each in activity_hints if each.session == record.session]
    if not activity_hints:
        return Condition("idle", _last_failure(record))
    messages = record.api.messages(record.session, record.directory, _LAST_MESSAGES, {})
    step = next((each for each in reversed(messages) if each.is_a_step), None)
    over = {each.id for each in messages if each.completed}  # 1.x goes on listing the requests of an aborted reply
    for request in filter(None, (each.request for each in activity_hints)):
        if not request.tool_call or request.tool_call[0] not in over:
            return Condition("waiting", notices.masked(record, request.text))
    for why in [*(each.text for each in activity_hints if each.kind == "retries"), *((step and step.retry) or ())[:1]]:
        return Condition("retrying", notices.masked(record, str(why)))
    is_in_a_call = step and any(call.status == "running" for call in step.calls)
    silence = time.time() - max(record.started, messages[-1].written) if messages and not is_in_a_call else 0
    if silence > config.load()[0].sessions.stall_seconds and not _sends_events(record):
        return Condition("silent", seconds=silence)
    return Condition("working")


def _last_failure(record: Record) -> str:
    """The error of the last turn, or empty. It asks the session, which nobody may have read since the turn ended."""
    progress = turns.progress_of(record)
    steps = latest_steps(record.api, record.session, record.directory, _LAST_MESSAGES)
    last = next((step for step in reversed(steps) if step.ending), None)
    if last and (last.began > progress.read_up_to or not progress.failure):
        return notices.masked(record, last.error) if last.error else ""
    return progress.failure


def _sends_events(record: Record) -> bool:
    """Whether the server sends an event within a few seconds. A long reply that is still arriving counts as work."""
    with (
        contextlib.suppress(http.Unreachable, ValueError),
        http.stream(record.api.endpoint, record.api.stream_path) as stream,
    ):
        later(_LISTEN_SECONDS, stream.interrupt)
        return any(
            data is None or record.api.hint_in(data) for data in server_events(stream.chunks()) if data != HEARTBEAT
        )
    return False
