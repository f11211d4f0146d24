"""Which worktrees there are. Each has a record beside it, which outlasts its teammate and its team."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from ...base import paths, stored
from ...base.errors import BadInput
from ...base.files import remove_file
from ...state.model import Teammate
from .. import records, store
from ..names import checked, is_valid


class Landing(Struct, frozen=True):
    """A merge that we began. Only git can say whether the project has it now."""

    before: str  # the project's commit
    landed: str  # and the one that took its place
    work: str  # the worktree's own commit with all that was merged
    branch: str = ""  # the project's
    unhooked: str = ""  # `landed` as it was before the user's hooks changed it, if they did
    is_on_its_branch: bool = False  # the worktree has been moved on to `work`


class Secret(Struct, frozen=True, order=True):
    """Enough to recognise a value from a copied file, without the value."""

    file: str
    name: str  # such as its variable's, if it has one
    start: str  # its first bytes, in hex; none if only a file that is just the same counts
    length: int
    digest: str  # of the salt and the value
    salt: str = ""


class Pushed(Struct, frozen=True):
    """The latest push of a worktree's work."""

    remote: str
    branch: str
    commit: str = ""
    base: str = ""  # the target's commit that it builds on
    content: str = ""  # the worktree's files then; empty until the remote has taken it
    work: str = ""  # the worktree's own commit with those files; `commit`, if that will do
    pull_request: str = ""
    time: float = 0.0


class Worktree(stored.Stored, frozen=True):
    team: str
    name: str
    repository: str
    folder: str = ""  # the project's, if that is below the top of the repository
    task: str = ""  # the start of its prompt
    start: str = ""  # the commit that its work began from
    left_out: tuple[str, ...] = ()  # what we put there, which is no work
    is_ready: bool = True
    # Both are None in a record of 0.2.0 or before, whose `start` moved on with each merge.
    landings: tuple[Landing, ...] | None = None
    secrets: tuple[Secret, ...] | None = None
    sandbox: str = ""  # the sandbox that its teammate was started in, if any
    pin: str = ""  # the ref that keeps its commits, once it has been in the trash
    target: str = ""  # the branch that it lands on; with none, whichever the project is on
    after_setup: str = ""  # its files as a tree, if the project's set-up has changed any
    reports_from: float = 0.0  # an earlier report is of work that has landed, or of an earlier teammate
    pushed: Pushed | None = None

    @property
    def path(self) -> Path:
        return path_for(self.team, self.name)

    @property
    def branch(self) -> str:
        return f"opencode/{self.team}/{self.name}"


def root() -> Path:
    return paths.teams_root() / "worktrees"


def path_for(team: str, name: str) -> Path:
    return paths.teams_root().resolve() / "worktrees" / checked(team, "team") / checked(name, "teammate")


def _record_path(team: str, name: str) -> Path:
    return path_for(team, name).with_suffix(".json")


def review_path(tree: Worktree) -> Path:
    return tree.path.with_suffix(".reviewed")


def noted_path(tree: Worktree) -> Path:
    return tree.path.with_suffix(".noted")


def cancel_path(tree: Worktree) -> Path:
    """The file that asks its set-up or its check to end."""
    return tree.path.with_suffix(".cancel")


def lock(timeout: float = 600) -> contextlib.AbstractContextManager[None]:
    """The lock for making or moving a worktree, or changing its record. git fails rather than wait for another git."""
    return store.locked(paths.teams_root() / ".locks" / "worktrees", timeout)


def lock_on_notes() -> contextlib.AbstractContextManager[None]:
    """The lock for what is noted beside the worktrees. It is taken last, and only for a moment."""
    return store.locked(paths.teams_root() / ".locks" / "notes")


def journal_path(team: str, name: str) -> Path:
    """The path of the journal that exists while a worktree is on its way to the trash, or back."""
    return paths.journals_dir() / f"{checked(team, 'team')}.{checked(name, 'teammate')}.json"


def owners() -> list[Teammate]:
    found = (Teammate(path.parent.name, path.name.removesuffix(".json")) for path in sorted(root().glob("*/*")))
    return list(dict.fromkeys(each for each in found if is_valid(each.team) and is_valid(each.name)))


def load(team: str, name: str) -> Worktree | None:
    """Load a worktree's record. One that is being moved counts as gone, so that a part of it is never read as work."""
    if journal_path(team, name).exists():
        return None
    return stored.load(_record_path(team, name), Worktree) or _made_by_the_first_release(team, name)


def _made_by_the_first_release(team: str, name: str) -> Worktree | None:
    """Make up a record for a worktree of 0.1.0, which wrote none. If its teammate has left, .git names the project."""
    link = path_for(team, name) / ".git"
    if not link.is_file():
        return None
    if (member := records.load(team, name)) and member.worktree:
        return Worktree(team, name, member.worktree.repository)
    named = link.read_text(encoding="utf-8", errors="surrogateescape").removeprefix("gitdir:").strip()
    shared = (link.parent / named).resolve().parent.parent
    return Worktree(team, name, str(shared.parent if shared.name == ".git" else shared))


def require(team: str, name: str) -> Worktree:
    if found := load(team, name):
        return found
    raise BadInput(
        f"{name} of team {team} has no worktree. `opencode-tray team list` shows those that have, "
        "and `team trash` those that were put aside."
    )


def save(tree: Worktree) -> Worktree:
    stored.save(_record_path(tree.team, tree.name), tree)
    return tree


def change(tree: Worktree, how: Callable[[Worktree], Worktree]) -> Worktree:
    """Change a record as it is now, under the lock on worktrees."""
    with lock():
        return save(how(require(tree.team, tree.name)))


def forget(tree: Worktree) -> None:
    with lock_on_notes():
        for path in (review_path(tree), noted_path(tree), cancel_path(tree), _record_path(tree.team, tree.name)):
            remove_file(path)
    for folder in tree.path.parents[:2]:
        with contextlib.suppress(OSError):
            folder.rmdir()
