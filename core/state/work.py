"""What a session is doing, and what it did."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

# Of a prompt or a reply, in characters.
MAX_TEXT = 2000
EDITING_TOOLS = ("edit", "write", "apply_patch", "patch", "multiedit")


class Todos(Struct, frozen=True):
    done: int
    total: int
    current: str = ""


class ToolCall(Struct, frozen=True):
    """2.x names the tool before it gives the arguments, so either may be missing."""

    id: str
    tool: str = ""
    subject: str = ""  # its command, file or pattern
    arguments_hash: int | None = None
    paths: tuple[str, ...] = ()  # that it changes, if it is an edit
    todos: Todos | None = None  # that it sets
    waits_for_mail: bool = False

    @property
    def is_an_edit(self) -> bool:
        return self.tool in EDITING_TOOLS

    @property
    def summary(self) -> str:
        return f"{self.tool}: {self.subject}" if self.tool and self.subject else self.tool or self.subject


class Repeats(Struct, frozen=True):
    """How often each recent call has come with the same result, since the last one that was new."""

    counts: Mapping[str, int] = {}
    loop: str = ""  # the call, once that has been too often
    is_dismissed: bool = False


class Work(Struct, frozen=True):
    """The prompt, the reply and the todos outlast their turn."""

    prompt: str = ""
    prompted_at: float = 0.0
    reply: str = ""
    reply_message: str | None = None  # None until this turn has said something
    todos: Todos | None = None
    began: float = 0.0
    ended: float | None = None  # known only if we have learnt of it late
    calls: tuple[ToolCall, ...] = ()
    # OpenCode's snapshots see any change, but only in a git repository. Its edit tools name their own files.
    snapshot_files: frozenset[str] = frozenset()
    edited_files: frozenset[str] = frozenset()
    repeats: Repeats = Repeats()
    # Of the turn that runs or is about to. A compaction is no work of the user's, and has no result.
    cause: Literal["prompt", "compaction"] | None = None
    ended_in_a_loop: bool = False
