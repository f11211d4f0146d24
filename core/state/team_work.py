"""What a teammate has done and said, as the user reads it."""

from msgspec import Struct

from ..base.errors import TrayError


class Unreadable(TrayError):
    """There is a worktree, but git cannot tell what it holds."""


class FileChange(Struct, frozen=True):
    path: str
    added: int | None  # lines; None if it is not text
    removed: int | None
    was: str = ""  # its path before it was renamed


class Changes(Struct, frozen=True):
    """All that a worktree holds and its project lacks."""

    project: str
    project_branch: str | None
    branch: str
    worktree: str
    files: tuple[FileChange, ...]
    commits: int
    patch: str
    fingerprint: str  # for merging or discarding only what was seen
    # No merge takes these two: commits that the worktree has moved away from, and ignored files.
    left_on_its_branch: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    teammate_is_there: bool = False

    @property
    def added(self) -> int:
        return sum(each.added or 0 for each in self.files)

    @property
    def removed(self) -> int:
        return sum(each.removed or 0 for each in self.files)


class Letter(Struct, frozen=True):
    """A message between a teammate and its lead."""

    sender: str
    text: str
    time: float | None
    summary: str = ""
    is_new: bool = False  # to the user
