"""What a session is doing, and what it did."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from .worth_a_look import RiskyCall

# The longest prompt or reply in the snapshot, in characters.
MAX_TEXT = 2000
EDITING_TOOLS = ("edit", "write", "apply_patch", "patch", "multiedit")
# In the place of a call, for a loop of replies that never say why they end.
NO_FINISH_REASON = "the model, which gives no finish reason"
Cause = Literal["limit", "outage", "auth", "other"]


class Failure(Struct, frozen=True):
    """What kind of failure has ended a turn."""

    cause: Cause = "other"
    resets_at: float | None = None  # if the provider has said so

    @property
    def will_pass(self) -> bool:
        """Whether waiting mends it."""
        return self.cause in ("limit", "outage")


class Todos(Struct, frozen=True):
    done: int
    total: int
    current: str = ""


class ToolCall(Struct, frozen=True):
    """A call of a tool. Its arguments may be missing, since the model names the tool before it writes them."""

    id: str
    tool: str = ""
    subject: str = ""  # its command, file or pattern
    arguments_hash: int | None = None
    paths: tuple[str, ...] = ()  # the files that it changes, if it is an edit
    todos: Todos | None = None  # the todo list that it sets
    waits_for_mail: bool = False

    @property
    def is_an_edit(self) -> bool:
        return self.tool in EDITING_TOOLS

    @property
    def summary(self) -> str:
        return f"{self.tool}: {self.subject}" if self.tool and self.subject else self.tool or self.subject


class Work(Struct, frozen=True):
    """A session's current or latest turn. The prompt, the reply and the todos outlast their turn."""

    prompt: str = ""
    prompted_at: float = 0.0
    reply: str = ""
    reply_message: str | None = None  # None until this turn has said something
    todos: Todos | None = None
    began: float = 0.0
    ended: float | None = None
    calls: tuple[ToolCall, ...] = ()
    # OpenCode's snapshots see any change, but only in a git repository. Its edit tools name their own files.
    # Both are absolute paths.
    snapshot_files: frozenset[str] = frozenset()
    edited_files: frozenset[str] = frozenset()
    edits: Mapping[str, float] = {}  # when it last edited each file, by real path; also in recent turns
    # In the snapshot a root session has its subagents' too, and those of earlier turns that the user has not seen.
    risky: tuple[RiskyCall, ...] = ()
    loop: str = ""  # the call that it repeats
    is_loop_dismissed: bool = False
    is_housekeeping: bool = False  # such as a compaction, which is no work of the user's and has no result
    ended_in_a_loop: bool = False
    provider: str = ""  # of its latest reply
    failure: Failure = Failure()
    is_carried_on: bool = False  # our own prompt began it
    has_had_an_answer: bool = False  # from the model
    subagent: str | None = None  # on a root: the subagent whose turn this was, if that was prompted directly
