"""What can be asked of a team."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from .team_records import TaskStatus

LEAD = "team-lead"
BACKENDS = ("auto", "tmux", "terminal", "desktop", "headless")
MCP_NAME = "opencode-teams"
MAX_TEXT_BYTES = 1024 * 1024

SpawnStep = Literal["making_worktree", "starting_server", "opening_window", "prompt_accepted"]
Progress = Callable[[SpawnStep], object]


class SpawnOrder(Struct, frozen=True):
    team: str
    name: str
    prompt: str
    directory: str | None = None
    backend: str = "auto"
    model: str = "auto"
    role: str = ""
    instructions: str = ""
    effort: str | None = None
    prefer_speed: bool = False
    plan_first: bool = False
    auto_close: bool = True
    worktree: bool = False
    create_team: bool = True
    is_from_the_user: bool = True  # and not from an agent lead
    takes_over_its_worktree: bool = False  # which an earlier teammate of that name has left


class TaskChange(Struct, frozen=True):
    status: TaskStatus | None = None
    owner: str | None = None  # "" takes the owner away
    subject: str | None = None
    description: str | None = None
    active_form: str | None = None
    add_blocks: Sequence[str] = ()
    add_blocked_by: Sequence[str] = ()
    metadata: dict[str, Any] | None = None
