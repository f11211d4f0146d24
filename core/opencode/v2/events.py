"""OpenCode 2.x's shapes, and its events in our terms."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ...state import observations as seen
from ...state.model import Question, Request, SessionInfo
from ..api import Frame
from ..tool_calls import with_its_call
from ..v1.events import Tokens, decision_in, permission_text


class _Location(Struct):
    directory: str | None = None


class Info(Struct):
    id: str = ""
    sessionID: str = ""
    parentID: str | None = None
    title: str | None = None
    agent: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None
    location: _Location | None = None

    def ours(self) -> SessionInfo:
        directory = self.location.directory if self.location else None
        tokens = self.tokens.total if self.tokens else None
        return SessionInfo(self.parentID, self.title, directory, self.agent, self.cost, tokens)


class _Source(Struct):
    messageID: str = ""
    id: str = ""


class Permission(Struct):
    id: str
    sessionID: str
    action: str
    resources: list[str] = []
    save: list[str] = []
    source: _Source | None = None
    metadata: dict[str, Any] = {}

    def ours(self) -> Request:
        files = self.metadata.get("files")
        patches = [str(each.get("patch", "")) for each in files or () if isinstance(each, dict)]
        request = Request(
            self.id,
            self.sessionID,
            permission_text(self.action, self.resources),
            self.action,
            tuple(dict.fromkeys(self.save)),
            diff="\n".join(patches) or str(self.metadata.get("diff") or ""),
            tool_call=(self.source.messageID, self.source.id) if self.source else None,
            always_is_permanent=True,
        )
        # An MCP tool may be called from a script, which is then the call that is named.
        return with_its_call(request, self.action, self.metadata.get("input"))


class _Option(Struct):
    value: str
    label: str
    description: str = ""


class _Field(Struct):
    key: str
    type: str = "string"
    title: str = ""
    description: str = ""
    options: list[_Option] = []
    custom: bool = False

    def ours(self) -> Question:
        options = {"Yes": "true", "No": "false"} if self.type == "boolean" else {}
        options.update({option.label: option.value for option in self.options})
        text = self.description or self.title or self.key
        described = {each.label: each.description for each in self.options if each.description not in ("", each.label)}
        is_free = self.custom or not options
        return Question(self.key, text, options, self.type == "multiselect", is_free, self.type, described)


class Form(Struct):
    id: str
    sessionID: str
    title: str = ""
    fields: list[_Field] = []

    def ours(self) -> Request:
        questions = tuple(field.ours() for field in self.fields) or (Question("", self.title),)
        # A field such as a sign-in link can only be completed in OpenCode itself.
        answerable = bool(self.fields) and all(field.type != "external" for field in self.fields)
        return Request(self.id, self.sessionID, questions[0].text, questions=questions, answerable=answerable)


class _WithForm(Struct):
    form: Form


class Error(Struct):
    message: str = ""


class _Data(Struct):
    sessionID: str = ""
    requestID: str = ""
    id: str = ""
    at: float | None = None
    reply: Any = None
    error: Error | None = None


class _OfSession(Struct):
    sessionID: str = ""


class _Envelope(Struct):
    type: str
    data: msgspec.Raw = msgspec.Raw(b"{}")


_envelope = msgspec.json.Decoder(_Envelope).decode
_data = msgspec.json.Decoder(_Data).decode
_of_session = msgspec.json.Decoder(_OfSession).decode


def translate(data: bytes) -> Frame:
    event = _envelope(data)
    return Frame([change for change in _changes(event.type, event.data) if change.session])


def _changes(kind: str, raw: msgspec.Raw) -> Sequence[seen.SessionChange]:
    if kind.startswith(("session.text.", "session.reasoning.", "session.tool.")):
        return [seen.Output(_of_session(raw).sessionID)]
    match kind:
        case "session.execution.started":
            return [seen.TurnStarted(_of_session(raw).sessionID)]
        case "session.execution.succeeded" | "session.execution.interrupted":
            # Its reason is no guide: a rejected permission gives "shutdown", and a real shutdown sends nothing.
            return [seen.TurnEnded(_of_session(raw).sessionID, aborted=kind.endswith("interrupted"))]
        case "session.execution.failed":
            failure = _data(raw)
            message = failure.error.message if failure.error else ""
            return [seen.Errored(failure.sessionID, message), seen.TurnEnded(failure.sessionID)]
        case "session.retry.scheduled":
            retry = _data(raw)
            until = retry.at / 1000 if retry.at else None
            return [seen.Retrying(retry.sessionID, retry.error.message if retry.error else "", until)]
        case "session.created" | "session.renamed" | "session.usage.updated":
            info = msgspec.json.decode(raw, type=Info)
            return [seen.Described(info.sessionID, info.ours())]
        case "session.deleted":
            return [seen.Deleted(_of_session(raw).sessionID)]
        case "permission.asked":
            request = msgspec.json.decode(raw, type=Permission).ours()
            return [seen.Asked(request.session, request)]
        case "form.created":
            request = msgspec.json.decode(raw, type=_WithForm).form.ours()
            return [seen.Asked(request.session, request)]
        case "permission.replied" | "form.replied" | "form.cancelled":
            reply = _data(raw)
            if kind == "form.replied":
                return [seen.Answered(reply.sessionID, reply.id or reply.requestID, "answer")]
            return [seen.Answered(reply.sessionID, reply.requestID or reply.id, decision_in(reply.reply or "reject"))]
    return ()
