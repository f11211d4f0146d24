"""OpenCode 1.x's shapes, and its events in our terms."""

from collections.abc import Sequence
from typing import Any, get_args

import msgspec
from msgspec import Struct

from ...state import observations as seen
from ...state.model import Decision, Question, Request, SessionInfo
from ..api import Frame
from ..tool_calls import with_its_call
from .parts import Part


class Tokens(Struct):
    input: float = 0
    output: float = 0
    reasoning: float = 0

    @property
    def total(self) -> int:
        return int(self.input + self.output + self.reasoning)


class Info(Struct):
    id: str
    parentID: str | None = None
    title: str | None = None
    directory: str | None = None
    agent: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None

    def ours(self, directory: str | None) -> SessionInfo:
        """Replies must name the folder that the session runs in, which may not be the one it was made in."""
        tokens = self.tokens.total if self.tokens else None
        return SessionInfo(self.parentID, self.title, directory or self.directory, self.agent, self.cost, tokens)


class TurnStatus(Struct):
    type: str
    message: str = ""
    next: float | None = None

    def change(self, session: str) -> Sequence[seen.SessionChange]:
        if self.type == "retry":
            until = self.next / 1000 if self.next else None
            return [seen.TurnStarted(session), seen.Retrying(session, self.message, until)]
        if self.type == "busy":
            return [seen.TurnStarted(session)]
        return [seen.TurnEnded(session)] if self.type == "idle" else ()


class _ToolCall(Struct):
    messageID: str
    callID: str


class _Option(Struct):
    label: str
    description: str = ""


class _Question(Struct):
    question: str
    options: list[_Option] = []
    multiple: bool = False
    custom: bool = True

    def ours(self, key: str) -> Question:
        options = {each.label: each.label for each in self.options}
        described = {each.label: each.description for each in self.options if each.description not in ("", each.label)}
        return Question(key, self.question, options, self.multiple, self.custom, descriptions=described)


class Ask(Struct):
    id: str
    sessionID: str
    permission: str = ""
    patterns: list[str] = []
    always: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    questions: list[_Question] = []
    tool: _ToolCall | None = None

    def ours(self) -> Request:
        call = (self.tool.messageID, self.tool.callID) if self.tool else None
        if self.questions:
            questions = tuple(each.ours(str(number)) for number, each in enumerate(self.questions))
            return Request(self.id, self.sessionID, questions[0].text, questions=questions, tool_call=call)
        text, diff = permission_text(self.permission, self.patterns), str(self.metadata.get("diff") or "")
        request = Request(self.id, self.sessionID, text, self.permission, self.always, diff, tool_call=call)
        if self.permission == "doom_loop":  # it names no call
            return with_its_call(request, str(self.metadata.get("tool")), self.metadata.get("input"))
        if self.permission == "workflow_tool_approval":  # nor does this, for calls that GitLab's service will make
            return with_its_call(request, self.permission, self.metadata)
        return (
            with_its_call(request, "bash", self.metadata)
            if self.permission in ("bash", "external_directory")
            else request
        )


def permission_text(permission: str, patterns: Sequence[str]) -> str:
    if permission in ("bash", "shell"):
        return " ; ".join(patterns)
    return f"{permission} {', '.join(pattern for pattern in patterns if pattern != '*')}".strip()


def decision_in(reply: object) -> Decision | None:
    return next((each for each in get_args(Decision) if each == reply), None)


class Error(Struct):
    name: str = ""
    data: dict[str, Any] = {}

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError"

    @property
    def message(self) -> str:
        return str(self.data.get("message") or self.name)


class _Properties(Struct):
    sessionID: str = ""
    requestID: str = ""
    reply: Any = None
    status: TurnStatus | None = None
    error: Error | None = None
    part: Part | None = None


class _Speaker(Struct):
    sessionID: str = ""


class _WithInfo(Struct):
    info: Info


class _Payload(Struct):
    type: str
    properties: msgspec.Raw = msgspec.Raw(b"{}")


class _Envelope(Struct):
    payload: _Payload
    directory: str | None = None


_envelope = msgspec.json.Decoder(_Envelope).decode
_speaker = msgspec.json.Decoder(_Speaker).decode
_properties = msgspec.json.Decoder(_Properties).decode


def open_envelope(data: bytes) -> tuple[str, msgspec.Raw, str | None]:
    """An event's type, properties and folder."""
    event = _envelope(data)
    return event.payload.type, event.payload.properties, None if event.directory == "global" else event.directory


def translate(kind: str, raw: msgspec.Raw, directory: str | None) -> Frame:
    if kind == "message.part.delta":  # nearly all are
        return Frame([seen.Output(session)] if (session := _speaker(raw).sessionID) else (), directory)
    if kind == "server.instance.disposed":
        return Frame((), directory, directory_closed=True)
    changes = [change for change in changes_in(kind, raw, directory) if change.session]
    return Frame(changes, directory, is_doubtful=kind == "session.error")


def changes_in(kind: str, raw: msgspec.Raw, directory: str | None) -> Sequence[seen.SessionChange]:
    match kind:
        case "message.part.updated":
            part = _properties(raw).part or Part()
            output = [seen.Output(part.sessionID)] if part.type in ("text", "reasoning", "tool") else []
            return [*output, *part.progress(part.sessionID, part.messageID, is_live=True)]
        case "session.status":
            about = _properties(raw)
            return about.status.change(about.sessionID) if about.status else ()
        case "session.error":
            about = _properties(raw)
            error = about.error or Error()
            if error.is_abort:
                return [seen.TurnEnded(about.sessionID, aborted=True)]
            return [seen.Errored(about.sessionID, error.message)]
        case "session.created" | "session.updated" | "session.deleted":
            info = msgspec.json.decode(raw, type=_WithInfo).info
            return [seen.Deleted(info.id) if "deleted" in kind else seen.Described(info.id, info.ours(directory))]
        case "permission.asked" | "question.asked":
            request = msgspec.json.decode(raw, type=Ask).ours()
            return [seen.Asked(request.session, request)]
        case "permission.replied" | "question.replied" | "question.rejected":
            about = _properties(raw)
            if kind == "question.replied":
                return [seen.Answered(about.sessionID, about.requestID, "answer")]
            return [seen.Answered(about.sessionID, about.requestID, decision_in(about.reply or "reject"))]
    return ()
