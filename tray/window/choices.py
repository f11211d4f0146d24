"""What was last chosen for a new teammate."""

from pathlib import Path

from ...core.base import paths, stored

NO_ROLE = "none"


class Choices(stored.Stored, frozen=True):
    project: str = ""
    team: str = ""  # with none, the project's name
    role: str = NO_ROLE
    model: str = "auto"
    backend: str = "auto"
    worktree: bool = False
    plan_first: bool = False


def choices_path() -> Path:
    return paths.state_dir() / "new-teammate.json"
