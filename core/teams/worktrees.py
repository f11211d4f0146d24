"""A git worktree and branch of a teammate's own."""

import contextlib
import subprocess
from pathlib import Path

from ..base import paths
from ..base.errors import BadInput, TrayError
from ..base.text import clip, one_line
from ..state import outcomes
from ..system import finding, programs
from . import store
from .records import Worktree


def _git(folder: str, *arguments: str) -> str:
    program = finding.find("git")
    if not program:
        raise TrayError("git was not found. Install it, or do without a worktree.")
    try:
        done = programs.run([program, "-C", folder, *arguments], timeout=300)
    except subprocess.TimeoutExpired:
        raise TrayError(f"git {arguments[0]} took over five minutes in {folder}. Run it there to see why.") from None
    if done.returncode:
        raise BadInput(f"git said: {clip(one_line(done.stderr), 300)}. Put that right, or do without a worktree.")
    return done.stdout.strip("\n")


def _lock() -> contextlib.AbstractContextManager[None]:
    # git fails, rather than waits, when two of these run in one repository.
    return store.locked(paths.state_dir() / "worktrees.lock", 600)


def plan(directory: str, team: str, name: str) -> tuple[Worktree, str]:
    """The worktree to be, and the folder in it that corresponds to `directory`."""
    repository = _git(directory, "rev-parse", "--show-toplevel")
    path = paths.teams_root().resolve() / "worktrees" / team / name
    branch = f"opencode/{team}/{name}"
    if path.exists() or _git(repository, "branch", "--list", branch):
        raise BadInput(f"{path} or branch {branch} holds earlier work. Merge and remove it, or choose another name.")
    return Worktree(repository, str(path), branch), str(path / _git(directory, "rev-parse", "--show-prefix"))


def create(tree: Worktree) -> None:
    with _lock():
        _git(tree.repository, "worktree", "add", "-b", tree.branch, tree.path, "HEAD")


def remove_if_spent(tree: Worktree) -> outcomes.KeptWorktree | None:
    try:
        with _lock():
            if _git(tree.path, "status", "--porcelain", "--untracked-files=all"):
                return outcomes.KeptWorktree(tree.path, tree.branch, "uncommitted")
            tips = (_git(tree.path, "rev-parse", "HEAD"), tree.branch)
            if _git(tree.repository, "rev-list", "--max-count=1", *tips, "--not", "HEAD"):
                return outcomes.KeptWorktree(tree.path, tree.branch, "unmerged")
            _git(tree.repository, "worktree", "remove", tree.path)
            _git(tree.repository, "branch", "--delete", tree.branch)
    except TrayError as error:
        return (
            outcomes.KeptWorktree(tree.path, tree.branch, "git_failed", str(error))
            if Path(tree.path).exists()
            else None
        )
    for folder in Path(tree.path).parents[:2]:
        with contextlib.suppress(OSError):
            folder.rmdir()
    return None
