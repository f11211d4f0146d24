"""Checking what the log hints at against the database.

The log does not say which session asks, when a request is answered, or that a rejection or an error ended a turn.
"""

import json
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from ...state import observations as seen
from ...state.model import Request, Session, SessionInfo
from ...state.reduce_sessions import MAX_SESSIONS
from ...state.work import EDITING_TOOLS
from ..tool_calls import with_its_call
from . import events
from .database import Call, Reply
from .log_runs import Ask, Run, bare_request

# How far the log and the database may be out of step.
_LAG_SECONDS = 1.5
_STUCK_SECONDS = 10
# Any tool may raise these.
_ABOUT_ANY_TOOL = ("external_directory", "doom_loop")
_WITHOUT_A_CALL = "workflow_tool_approval"


def corrections(
    run: Run, replies: Mapping[str, Reply | None], now: float, is_auto: bool = False
) -> list[seen.SessionChange]:
    """`replies` has the last one of each session in a turn. This also drops from the run the asks that are over."""
    ends = [change for key, reply in replies.items() for change in _end_of(run.sessions[key], run, reply, now)]
    ended = {change.session for change in ends}
    calls = [call for key, reply in replies.items() if reply and key not in ended for call in reply.calls]
    asked = list(_waiting(run, calls, now, can_check=all(replies.values())))
    asked += _stuck(calls, asked, now) if run.has_gaps else ()
    if is_auto:  # it can be turned off again, so we drop only those for which the database shows no approval
        asked = [each for each in asked if each.questions or each.tool in ("bash", *EDITING_TOOLS)]
    waiting = {each.id: each for each in asked if each.session not in ended}
    shown = {request.id: request for session in run.sessions.values() for request in session.requests}
    return [
        *(seen.Answered(each.session, key) for key, each in shown.items() if waiting.get(key) != each),
        *(seen.Asked(each.session, each) for key, each in waiting.items() if shown.get(key) != each),
        *ends,
    ]


def unlogged_subagents(run: Run, replies: Mapping[str, Reply | None]) -> list[seen.SessionChange]:
    calls = (call for reply in replies.values() if reply for call in reply.calls if call.is_running)
    return [
        change
        for call in calls
        if run.has_gaps and call.subagent and call.subagent not in run.sessions and len(run.sessions) < MAX_SESSIONS
        for change in (seen.Described(call.subagent, SessionInfo(parent=call.session)), seen.TurnStarted(call.subagent))
    ]


def _stuck(calls: Sequence[Call], asked: Sequence[Request], now: float) -> list[Request]:
    """These tools show something at once, unless they wait for the user. The line that said so is lost."""
    placed = {each.tool_call for each in asked}
    return [
        _as_asked_by(call, bare_request(call.id, call.session, None if call.tool == "question" else call.tool))
        for call in calls
        if call.tool in ("bash", "question", *EDITING_TOOLS) and (call.message, call.id) not in placed
        if call.is_running and not call.has_output and now - call.began > _STUCK_SECONDS
    ]


def _end_of(session: Session, run: Run, reply: Reply | None, now: float) -> Sequence[seen.SessionChange]:
    if not reply:  # with nothing to check it against, an error is taken as the end
        return [seen.TurnEnded(session.id)] if session.trouble else ()
    if not reply.completed or reply.completed < run.stepped_at.get(session.id, 0):
        return ()
    if reply.failure is not None:
        return [seen.Errored(session.id, reply.failure), seen.TurnEnded(session.id)]
    if reply.has_an_error or now - reply.completed > _LAG_SECONDS:  # no further step has come
        return [seen.TurnEnded(session.id, aborted=not reply.ends_the_turn)]
    return ()


def _waiting(run: Run, calls: Sequence[Call], now: float, can_check: bool) -> Iterator[Request]:
    latest: dict[str, Ask] = {}  # by call, which may ask for one thing after another
    unplaced = []
    for ask in run.asks.values():
        taken = {key for key, other in latest.items() if other.request.permission == ask.request.permission}
        if call := _call_of(ask, [each for each in calls if each.id not in taken]):
            ask.request = _as_asked_by(call, ask.request)
            latest[call.id] = ask
        elif not ask.request.tool_call:
            unplaced.append(ask)
    silent = [call for call in calls if call.is_running and not call.has_output]
    open_asks = [latest[call.id] for call in silent if call.id in latest]

    def may_have_a_call(ask: Ask) -> bool:
        """If none could have raised it, it is from a step that was over before we read of it."""
        permission = ask.request.permission
        free = (call for call in silent if call.id not in latest or latest[call.id].request.permission != permission)
        return (
            not can_check
            or permission == _WITHOUT_A_CALL
            or any(call.began <= ask.time + _LAG_SECONDS for call in free)
        )

    too_young = [ask for ask in unplaced if now - ask.time < _LAG_SECONDS]
    guessed = [
        ask for ask in unplaced if ask not in too_young and _is_still_in_its_step(ask, run) and may_have_a_call(ask)
    ]
    run.asks = {key: ask for key, ask in run.asks.items() if ask in (*open_asks, *too_young, *guessed)}
    return (ask.request for ask in (*open_asks, *guessed))


def _is_still_in_its_step(ask: Ask, run: Run) -> bool:
    session = run.sessions.get(ask.request.session)
    return bool(session and session.is_active and run.stepped_at.get(session.id, 0) <= ask.time)


def _call_of(ask: Ask, calls: Sequence[Call]) -> Call | None:
    if ask.request.tool_call:
        return next((call for call in calls if (call.message, call.id) == ask.request.tool_call), None)

    def likelihood(call: Call) -> tuple[bool, float]:
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        named = (json.dumps(pattern.rstrip("/*"), ensure_ascii=False)[1:-1] for pattern in ask.patterns)
        return all(each in arguments for each in named), -abs(ask.time - call.began)

    fitting = (call for call in calls if call.began <= ask.time + _LAG_SECONDS and _can_raise(call.tool, ask.request))
    return max(fitting, key=likelihood, default=None)


def _can_raise(tool: str, request: Request) -> bool:
    if request.questions or tool == "question":
        return bool(request.questions) and tool == "question"
    if request.permission in _ABOUT_ANY_TOOL:
        return tool != "task"
    return tool in (EDITING_TOOLS if request.permission == "edit" else (request.permission,))


def _as_asked_by(call: Call, request: Request) -> Request:
    request = replace(request, session=call.session, tool_call=(call.message, call.id))
    if not request.questions:
        return with_its_call(request, call.tool, call.arguments)
    try:
        asked = msgspec.convert({**call.arguments, "id": request.id, "sessionID": call.session}, events.Ask).ours()
    except (TypeError, msgspec.ValidationError):
        return request
    return replace(request, text=asked.text, questions=asked.questions) if asked.questions else request
