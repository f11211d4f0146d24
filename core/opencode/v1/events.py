"""OpenCode 1.x's events, as hints."""

import time
from typing import Any, Literal

import msgspec
from msgspec import Struct

from .. import request_ids
from ..hints import Hint
from . import new_engine
from .asks import Ask, decision_in
from .messages import Error, MessageInfo

_OF_PROGRESS = ("message.updated", "message.part.updated", "session.updated", "session.diff", "todo.updated")


class TurnStatus(Struct):
    type: str
    message: str = ""
    next: float = 0

    def hint(self, session: str, directory: str | None, moment: float = 0) -> Hint:
        if self.type == "retry":
            return Hint("retries", session, directory, moment, self.message, self.next / 1000 or time.time())
        kind: Literal["changed", "runs"] = "changed" if self.type == "idle" else "runs"
        return Hint(kind, session, directory, moment, is_progress=self.type == "busy")


class _Named(Struct):
    id: str = ""
    sessionID: str = ""


class _Properties(Struct):
    sessionID: str = ""
    info: _Named | None = None  # earlier versions name the session only in these two
    part: _Named | None = None
    requestID: str = ""
    reply: Any = None
    status: TurnStatus | None = None
    error: Error | None = None


class _WithMessage(Struct):
    info: MessageInfo


class _Payload(Struct):
    type: str
    id: str = ""
    properties: msgspec.Raw = msgspec.Raw(b"{}")


class _Envelope(Struct):
    payload: _Payload
    directory: str | None = None


_envelope = msgspec.json.Decoder(_Envelope).decode
_named = msgspec.json.Decoder(_Named).decode
_properties = msgspec.json.Decoder(_Properties).decode
_with_message = msgspec.json.Decoder(_WithMessage).decode


def hint_in(data: bytes) -> Hint | None:
    event = _envelope(data)
    kind, raw = event.payload.type, event.payload.properties
    directory = None if event.directory == "global" else event.directory
    if kind.endswith(".delta"):  # nearly all are
        return Hint("speaks", _named(raw).sessionID, directory)
    if not kind.startswith(("session.", "message.", "permission.", "question.", "todo.", "server.instance.disposed")):
        return None
    moment = request_ids.time_of(event.payload.id, time.time()) or time.time()
    if kind == "server.instance.disposed":
        return Hint("closed", "", directory, moment)
    if kind.startswith(new_engine.EVENTS):  # asking about its folder would boot that in the first engine
        directory = None
    if kind.endswith(".asked"):
        request = new_engine.request_in(kind, raw) if ".v2." in kind else msgspec.json.decode(raw, type=Ask).to_model()
        return Hint("asks", request.session, directory, moment, request=request)
    if kind.startswith("session.next."):
        return Hint("runs" if "step" in kind or "prompted" in kind else "changed", _named(raw).sessionID, None, moment)
    return _hint_for(kind, _properties(raw), raw, directory, moment)


def _hint_for(kind: str, about: _Properties, raw: msgspec.Raw, directory: str | None, moment: float) -> Hint | None:
    named = about.info or about.part or _Named()
    if not (session := about.sessionID or named.sessionID or named.id):
        return None
    if about.status:
        return about.status.hint(session, directory, moment)
    if about.error and not about.error.is_abort:
        return Hint("errs", session, directory, moment, about.error.message)
    if kind.endswith((".replied", ".rejected")):
        is_an_answer = kind.startswith("question") and kind.endswith("replied")
        decision = decision_in(about.reply or "reject")
        return Hint(
            "answered", session, directory, moment, about.requestID, decision="answer" if is_an_answer else decision
        )
    info = _with_message(raw).info if kind == "message.updated" else None
    paid = info.to_model() if info and info.finish else None
    return Hint("changed", session, directory, moment, is_progress=kind in _OF_PROGRESS, paid=paid)
