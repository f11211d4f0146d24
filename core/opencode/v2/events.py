"""OpenCode 2.x's shapes, and its events in our terms."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...state import observations as seen
from ...state.model import Question, Request, SessionInfo
from ..api import Frame
from ..tool_calls import with_its_call
from ..v1.events import Tokens, decision_in, permission_text
from .messages import Error, progress_in

# The session of a question that an MCP server asks.
NO_SESSION = "global"


class Location(Struct):
    directory: str | None = None


class Info(Struct):
    id: str = ""
    sessionID: str = ""
    parentID: str | None = None
    title: str | None = None
    agent: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None
    location: Location | None = None
    time: dict[str, Any] = {}

    def ours(self) -> SessionInfo:
        directory = self.location.directory if self.location else None
        tokens = self.tokens.total if self.tokens else None
        return SessionInfo(self.parentID, self.title, directory, self.agent, self.cost, tokens)


class _Source(Struct):
    messageID: str = ""
    id: str = ""
    callID: str = ""  # its name in 1.x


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
            tool_call=(self.source.messageID, self.source.id or self.source.callID) if self.source else None,
            always_is_permanent=True,
        )
        if not self.source and self.metadata:  # what a schedule will run by itself, later
            return with_its_call(request, "schedule", self.metadata)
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
    required: bool = False
    hidden: bool = False
    url: str = ""

    def ours(self, may_be_skipped: bool) -> Question:
        options = {"Yes": "true", "No": "false"} if self.type == "boolean" else {}
        options.update({option.label: option.value for option in self.options})
        text = self.description or self.title or self.url or self.key
        described = {each.label: each.description for each in self.options if each.description not in ("", each.label)}
        is_free = self.custom or not options
        return Question(
            self.key,
            text,
            options,
            self.type == "multiselect",
            is_free,
            self.type,
            described,
            may_be_skipped and not self.required,
        )


class Form(Struct):
    id: str
    sessionID: str
    title: str = ""
    fields: list[_Field] = []
    metadata: dict[str, Any] = {}

    @property
    def has_no_session(self) -> bool:
        return self.sessionID == NO_SESSION

    def ours(self) -> Request:
        # The question tool marks none of its fields as required, and wants them all.
        may_skip = self.metadata.get("kind") != "question"
        questions = [field.ours(may_skip) for field in self.fields if not field.hidden] or [Question("", self.title)]
        if message := self.metadata.get("message"):
            questions[0] = replace(questions[0], text=f"{message} ({questions[0].text})")
        # A field such as a sign-in link can only be completed in OpenCode itself.
        answerable = bool(questions[0].key) and all(field.type != "external" for field in self.fields)
        session = self.id if self.has_no_session else self.sessionID
        return Request(self.id, session, questions[0].text, questions=tuple(questions), answerable=answerable)

    def changes(self, directory: str | None) -> Sequence[seen.SessionChange]:
        asked = seen.Asked((request := self.ours()).session, request)
        if not self.has_no_session:
            return [asked]
        return [
            seen.Described(self.id, SessionInfo(title=self.title, directory=directory)),
            seen.TurnStarted(self.id),
            asked,
        ]


class _WithForm(Struct):
    form: Form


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
    location: Location | None = None


_envelope = msgspec.json.Decoder(_Envelope).decode
_data = msgspec.json.Decoder(_Data).decode
_of_session = msgspec.json.Decoder(_OfSession).decode


def translate(data: bytes) -> Frame:
    event = _envelope(data)
    directory = event.location.directory if event.location else None
    return Frame([change for change in _changes(event.type, event.data, directory) if change.session])


def _changes(kind: str, raw: msgspec.Raw, directory: str | None) -> Sequence[seen.SessionChange]:
    progress = progress_in(kind.removeprefix("session."), raw)
    if kind.startswith(("session.text.", "session.reasoning.", "session.tool.")):
        return [seen.Output(_of_session(raw).sessionID), *progress]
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
            return msgspec.json.decode(raw, type=_WithForm).form.changes(directory)
        case "permission.replied":
            reply = _data(raw)
            return [seen.Answered(reply.sessionID, reply.requestID, decision_in(reply.reply))]
        case "form.replied" | "form.cancelled":
            reply = _data(raw)
            session = reply.id if reply.sessionID == NO_SESSION else reply.sessionID
            answered = seen.Answered(session, reply.id, "answer" if kind == "form.replied" else "reject")
            return [answered, seen.Deleted(session)] if reply.sessionID == NO_SESSION else [answered]
    return progress
