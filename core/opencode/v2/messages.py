"""2.x's sessions and messages, which its API and its database give in one shape. 1.x's second engine has them too."""

from pathlib import PureWindowsPath
from typing import Any, Literal

from msgspec import Struct

from ...state.model import SessionInfo
from ...state.model.work import Failure
from ..record.failures import ProviderError, failure_of
from ..record.shapes import REFUSALS, Call, Ending, Message, SessionRow, ending_for, not_finished
from ..risky.acts import found_in
from ..tokens import Tokens
from ..tool_calls import call_of, hash_of
from ..v1.messages import Undo

_OUTCOMES: dict[str, Ending] = {"succeeded": "finished", "failed": "failed", "interrupted": "stopped"}


class Location(Struct):
    directory: str | None = None


class Info(Struct):
    id: str = ""
    parentID: str | None = None
    title: str | None = None
    agent: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None
    location: Location | None = None
    subpath: str | None = None  # its folder, from the top of its checkout
    time: dict[str, float | None] = {}
    revert: Undo | None = None

    def to_model(self) -> SessionRow:
        directory = self.location.directory if self.location else None
        return SessionRow(
            SessionInfo(self.parentID, self.title, directory, self.agent, self.cost, (self.tokens or Tokens()).paid),
            (self.time.get("created") or 0) / 1000,
            has_marks=True,
            undone_from=self.revert.messageID if self.revert else "",
            viewed=(self.time.get("viewed") or 0) / 1000,
            way_to_the_top="../" * len(PureWindowsPath(self.subpath or "").parts),  # with either kind of slash
        )


class Error(Struct):
    type: str = ""
    message: str = ""
    status: int | None = None
    retryAfterMs: float | None = None
    response: dict[str, Any] | None = None

    def as_failure(self, failed_at: float) -> Failure:
        body = str((self.response or {}).get("body") or "")
        headers = {"retry-after-ms": str(self.retryAfterMs)} if self.retryAfterMs else {}
        return failure_of(ProviderError(self.type, self.message, self.status, body, headers), failed_at)


class _ToolState(Struct):
    status: str = ""
    input: Any = None
    content: Any = None
    error: Error | None = None
    metadata: dict[str, Any] = {}


class Content(Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    text: str = ""
    state: _ToolState | None = None
    time: dict[str, float] = {}

    def as_call(self, state: _ToolState) -> Call:
        is_open, subagent = state.status not in ("completed", "error"), state.metadata.get("sessionID")
        is_left = not is_open and state.metadata.get("status") == "running"
        about, has_begun = call_of(self.id, self.name, state.input), "shellID" in state.metadata
        return Call(
            about=about,
            status=("running" if state.status == "running" else "writing")
            if is_open
            else "failed"
            if state.error
            else "done",
            began=self.time.get("ran", self.time.get("created", 0)) / 1000,
            ended=None if is_open else self.time.get("completed", 0) / 1000,
            arguments=state.input if is_open else None,
            result_hash=hash_of(state.error.message if state.error else state.content),
            was_refused=bool(state.error and state.error.message.startswith(REFUSALS)),
            subagent=str(subagent) if subagent else None,
            job=str(subagent or state.metadata.get("shellID", "")) if is_left else "",
            has_begun=has_begun,
            found=found_in(about, state.input, state.metadata.get("exit")) if has_begun or not state.error else (),
        )


class _Snapshot(Struct):
    files: tuple[str, ...] = ()


class _Model(Struct):
    providerID: str = ""
    id: str = ""


class _Retry(Struct):
    at: float = 0
    error: Error | None = None


class StoredMessage(Struct):
    id: str = ""
    type: str = ""
    time: dict[str, float] = {}
    text: str = ""
    metadata: dict[str, Any] = {}
    content: list[Content] = []
    snapshot: _Snapshot | None = None
    model: _Model | None = None
    cost: float = 0
    tokens: Tokens | None = None
    outcome: str = ""  # set on the mark that ends a turn
    reason: str = ""  # for a compaction
    finish: str | None = None
    error: Error | None = None
    retry: _Retry | None = None

    def to_model(self, has_marks: bool = True) -> Message:
        created, tokens = self.time.get("created", 0) / 1000, self.tokens.kinds if self.tokens else ()
        at_once = created, created, created
        match self.type:
            case "assistant":
                return self._as_reply(created, tokens, has_marks)
            case "user":
                return Message(self.id, "prompt", *at_once, self.text.strip())
            case "idle":
                error = (self.error or Error()).message if self.outcome in _OUTCOMES else not_finished(self.outcome)
                ending, failure = _OUTCOMES.get(self.outcome, "failed"), (self.error or Error()).as_failure(created)
                return Message(self.id, "mark", *at_once, ending=ending, error=error, failure=failure)
            case "synthetic" | "skill":
                job = self.metadata.get("childID") or self.metadata.get("jobID") or ""
                return Message(self.id, "nudge", *at_once, job=str(job))
        error = self.error.message or self.error.type if self.error and self.error.type != "aborted" else ""
        kind: Literal["chore", "note"] = "chore" if self.reason == "manual" else "note"
        failure = self.error.as_failure(created) if self.error else Failure()
        return Message(self.id, kind, *at_once, error=error, failure=failure, cost=self.cost, tokens=tokens)

    def _as_reply(self, created: float, tokens: tuple[float, ...], has_marks: bool) -> Message:
        calls = tuple(item.as_call(item.state) for item in self.content if item.state)
        completed, error = self.time.get("completed", 0) / 1000 or None, self.error.message if self.error else ""
        ending: Ending | None = None
        errors = (item.state.error.message for item in self.content if item.state and item.state.error)
        if not has_marks and not completed and any("interrupted" in each for each in errors):  # as by a refusal
            ending, completed = "stopped", max(each.ended or each.began for each in calls)
        elif completed and not has_marks:
            ending, cause = ending_for(self.finish, bool(calls))
            ending, error = ("stopped" if "interrupted" in error else "failed", error) if error else (ending, cause)
        return Message(
            id=self.id,
            kind="reply",
            created=created,
            completed=completed,
            written=max([created, completed or 0, *(each.ended or each.began for each in calls)]),
            text="\n\n".join(filter(None, (item.text.strip() for item in self.content if item.type == "text"))),
            calls=calls,
            files=self.snapshot.files if self.snapshot else (),
            is_streaming=bool(self.content) and "streamed" not in self.time,
            finish=self.finish,
            ending=ending,
            error=error,
            failure=self.error.as_failure(completed) if self.error and completed else Failure(),
            retry=((self.retry.error or Error()).message, self.retry.at / 1000) if self.retry else None,
            model=f"{self.model.providerID}/{self.model.id}" if self.model else "",
            cost=self.cost,
            tokens=tokens,
        )


def queued_prompt(name: str, created_ms: float, text: str) -> Message:
    return Message(name, "prompt", created_ms / 1000, None, created_ms / 1000, text.strip())
