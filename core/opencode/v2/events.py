"""OpenCode 2.x's events, as hints."""

import time
from typing import Any

import msgspec
from msgspec import Struct

from .. import request_ids
from ..hints import Hint
from ..record.shapes import Message
from ..tokens import Tokens
from ..v1.asks import decision_in
from .asks import NO_SESSION, Form, Permission
from .messages import Location

_OF_A_RUNNING_TURN = (
    "session.inbox.delivered",
    "session.execution.",
    "session.step.",
    "session.retry.",
    "session.text.",
    "session.tool.",
)
_OF_PROGRESS = (
    "session.message.content.",
    "session.step.started",
    "session.step.streamed",
    "session.text.",
    "session.reasoning.",
    "session.tool.",
    "session.usage.",
)


class _WithForm(Struct):
    form: Form


class _OfSession(Struct):
    sessionID: str = ""


class _Reply(_OfSession):
    requestID: str = ""
    id: str = ""
    reply: Any = None


class _Step(_OfSession):
    assistantMessageID: str = ""
    cost: float = 0
    tokens: Tokens | None = None


class _Envelope(Struct):
    type: str
    id: str = ""
    data: msgspec.Raw = msgspec.Raw(b"{}")
    location: Location | None = None


_envelope = msgspec.json.Decoder(_Envelope).decode
_of_session = msgspec.json.Decoder(_OfSession).decode


def hint_in(data: bytes) -> Hint | None:
    event = _envelope(data)
    kind, raw, directory = event.type, event.data, event.location.directory if event.location else None
    if not kind.startswith(("session.", "permission.", "form.")):
        return None
    if kind.endswith((".delta", ".progress")):
        return Hint("speaks", _of_session(raw).sessionID)
    moment = request_ids.time_of(event.id, time.time()) or time.time()
    match kind:
        case "permission.asked":
            request = msgspec.json.decode(raw, type=Permission).to_model()
            return Hint("asks", request.session, directory, moment, request=request)
        case "form.created":
            return hint_for(msgspec.json.decode(raw, type=_WithForm).form, directory, moment)
        case "permission.replied":
            reply = msgspec.json.decode(raw, type=_Reply)
            return Hint("answered", reply.sessionID, None, moment, reply.requestID, decision=decision_in(reply.reply))
        case "form.replied" | "form.cancelled":
            reply = msgspec.json.decode(raw, type=_Reply)
            session = reply.id if reply.sessionID == NO_SESSION else reply.sessionID
            return Hint(
                "answered", session, None, moment, reply.id, decision="answer" if "replied" in kind else "reject"
            )
        case "session.step.ended":
            step = msgspec.json.decode(raw, type=_Step)
            tokens = step.tokens.kinds if step.tokens else ()
            paid = Message(step.assistantMessageID, "reply", moment, moment, cost=step.cost, tokens=tokens)
            return Hint("runs", step.sessionID, directory, moment, is_progress=True, paid=paid)
    if not (session := _of_session(raw).sessionID):
        return None
    runs, is_progress = kind.startswith(_OF_A_RUNNING_TURN), kind.startswith(_OF_PROGRESS)
    return Hint("runs" if runs else "changed", session, directory, moment, is_progress=is_progress)


def hint_for(form: Form, directory: str | None, moment: float = 0) -> Hint:
    request = form.to_model()
    return Hint("asks", request.session, directory, moment, form.title, request=request)
