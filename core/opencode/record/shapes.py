"""A session's record, in one shape for both generations. Times are OpenCode's own, in seconds since 1970."""

from typing import Any, Literal

from msgspec import Struct

from ...state.model import SessionInfo
from ...state.model.work import Failure, Todos, ToolCall
from ..own_prompts import is_ours
from ..risky.acts import Found

# Neither generation stores a refusal as anything but the words that the model gets.
REFUSALS = ("The user rejected", "The user declined", "The user dismissed")
# In the place of a finish reason, for the reply with which 1.x compacts a session.
SUMMARY = "summary"

Ending = Literal["finished", "failed", "stopped"]


class Call(Struct, frozen=True):
    about: ToolCall
    status: Literal["writing", "running", "done", "failed"]  # it also runs while it waits for a permission
    began: float = 0.0
    ended: float | None = None
    arguments: Any = None  # kept only while it runs
    result_hash: int = 0
    has_output: bool = False
    has_begun: bool = False  # a command that has got past its permission, however it has ended
    was_refused: bool = False
    subagent: str | None = None
    job: str = ""  # the subagent or command that it has left in the background, whose end will wake the session
    found: tuple[Found, ...] = ()  # what may be risky acts, unless it has failed without having begun


class Message(Struct, frozen=True):
    id: str
    # A nudge is OpenCode's own prompt. A chore, such as a compaction, is asked for but has no result.
    # A mark is what 2.x stores after a turn. A note changes nothing.
    kind: Literal["prompt", "nudge", "chore", "reply", "mark", "note"]
    created: float
    completed: float | None  # None while it is being made, and for good if its process died
    written: float = 0.0  # when it last changed
    text: str = ""
    calls: tuple[Call, ...] = ()
    files: tuple[str, ...] = ()  # the files that changed during this step
    is_streaming: bool = False  # text has begun, and what follows is stored only at its end
    finish: str | None = None
    ending: Ending | None = None  # how it ends its turn, unless a prompt waits behind it
    error: str = ""
    failure: Failure = Failure()
    retry: tuple[str, float] | None = None  # why, and when
    prompt_id: str = ""  # on a reply: the latest prompt that it has read, where that is stored
    job: str = ""  # on a nudge: the subagent or command in the background whose end it tells of
    folder: str | None = None
    agent: str | None = None
    model: str = ""
    cost: float = 0.0
    tokens: tuple[float, ...] = ()  # input, output, reasoning, cache read and cache write
    stamp: object = None  # equal for as long as the stored message is

    @property
    def is_a_step(self) -> bool:
        return self.kind in ("reply", "mark")

    @property
    def is_a_task(self) -> bool:
        """Whether it is a prompt, and not one with which we carry a turn on."""
        return self.kind == "prompt" and not is_ours(self.text)

    @property
    def was_refused(self) -> bool:
        return any(call.was_refused for call in self.calls)


class SessionRow(Struct, frozen=True):
    """A session's own row."""

    info: SessionInfo
    created: float = 0.0
    has_marks: bool = False  # so a turn without one has not ended
    undone_from: str = ""  # this message and those after it
    viewed: float = 0.0  # the end of the latest turn that OpenCode has shown to someone
    is_from_a_script: bool = False  # `opencode run` made it, as far as the row says
    queued: tuple[Message, ...] = ()  # prompts that are not among its messages yet
    todos: Todos | None = None
    way_to_the_top: str = ""  # such as "../", from its folder to where 2.x's snapshots name their files from


class Record(Struct, frozen=True):
    id: str
    head: SessionRow
    messages: tuple[Message, ...] = ()  # the latest, the oldest first
    spent_before: tuple[float, int] = (0.0, 0)  # the cost and the tokens of the earlier ones

    @property
    def written(self) -> float:
        return max((each.written for each in (*self.messages, *self.head.queued)), default=0.0)


def ending_for(finish: str | None, has_calls: bool) -> tuple[Ending | None, str]:
    """How a reply with no error ends its turn, where no mark says so."""
    if has_calls or finish in (None, "tool-calls", "unknown"):
        return None, ""
    return ("finished", "") if finish == "stop" else ("failed", not_finished(finish))


def not_finished(reason: str | None) -> str:
    if reason in ("length", "content-filter"):
        return f"The provider cut the reply off ({reason})."
    return f'The turn ended in a way that we do not know: "{reason}".'
