"""Making a worktree, and removing it."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from ...base.errors import BadInput, TrayError
from ...base.redact import redact
from ...base.text import clip, one_line
from ...state import outcomes
from . import changes, furnishing, git, ledger
from .ledger import Worktree

_TASK_LIMIT = 72  # as for a commit's first line


def plan(directory: str, team: str, name: str, prompt: str) -> Worktree:
    """It writes nothing."""
    found = git.attempt(directory, "rev-parse", "--show-toplevel")
    if found.returncode and not any(git.is_a_checkout(each) for each in (Path(directory), *Path(directory).parents)):
        raise BadInput(f"{directory} is not in a git repository. Make it one, or do without a worktree.")
    if found.returncode:
        raise BadInput(f"{git.failure(found)} Or do without a worktree.")
    repository = git.text_of(found).removesuffix("\n")
    if not (start := git.resolve(directory, "HEAD")):
        raise BadInput(f"{repository} has no commit yet. Make one, or do without a worktree.")
    return Worktree(
        team,
        name,
        repository,
        git.run(directory, "rev-parse", "--show-prefix"),
        clip(redact(one_line(prompt.strip().partition("\n")[0][:1000])), _TASK_LIMIT),
        start,
        furnishing.ignored_files_to_copy(Path(repository)),
        is_ready=False,
    )


def make_room_for(tree: Worktree) -> None:
    earlier = ledger.load(tree.team, tree.name)
    if earlier and remove_if_spent(earlier):
        remedy = f"Use `team merge` or `team discard` on {tree.team} {tree.name}, or choose another name."
        raise BadInput(f"{tree.path} holds earlier work. {remedy}")
    if tree.path.exists() or git.resolve(tree.repository, f"refs/heads/{tree.branch}"):
        raise BadInput(f"{tree.path} or branch {tree.branch} holds earlier work. Remove it, or choose another name.")


def create(tree: Worktree) -> None:
    with git.lock():
        ledger.save(tree)
        git.run(tree.repository, "worktree", "add", "-b", tree.branch, str(tree.path), tree.start)
        furnishing.add_submodules(Path(tree.repository), tree.path)
        furnishing.copy_ignored(Path(tree.repository), tree.path, tree.left_out)
        (tree.path / tree.folder).mkdir(parents=True, exist_ok=True)  # it may hold nothing that git tracks
        ledger.save(replace(tree, is_ready=True))


def leave_out(tree: Worktree, file: Path) -> None:
    """Before we write a file of our own there."""
    ledger.save(replace(tree, left_out=tuple({*tree.left_out, file.relative_to(tree.path).as_posix()})))


def tidy_up_after(team: str, name: str) -> outcomes.KeptWorktree | None:
    tree = ledger.load(team, name)
    return remove_if_spent(tree) if tree else None


def remove_if_spent(tree: Worktree) -> outcomes.KeptWorktree | None:
    try:
        with git.lock():
            if tree.is_ready and (cause := _why_to_keep(tree)):
                ledger.save(tree)
                return outcomes.KeptWorktree(str(tree.path), tree.branch, cause)
            remove(tree)
    except (TrayError, OSError) as error:
        return outcomes.KeptWorktree(str(tree.path), tree.branch, "git_failed", str(error))
    return None


def _why_to_keep(tree: Worktree) -> outcomes.WhyKept | None:
    work = changes.read(tree)
    if work.is_dirty:
        return "uncommitted"
    if changes.unmerged_commits(tree, work):
        return "unmerged"
    if changes.left_on_its_branch(tree, work):
        return "left_on_its_branch"
    return "in_a_submodule" if changes.only_in_submodules(tree, work) else None


def remove(tree: Worktree) -> None:
    """Whatever it holds. Hold git's lock."""
    if Path(tree.repository).is_dir():
        # Twice, for one that git locked as it made it. It also fails where nothing is left to remove.
        removal = git.attempt(tree.repository, "worktree", "remove", "--force", "--force", str(tree.path))
        if removal.returncode and tree.path.exists():
            shutil.rmtree(tree.path)
            git.attempt(tree.repository, "worktree", "remove", "--force", "--force", str(tree.path))
        git.attempt(tree.repository, "branch", "--delete", "--force", tree.branch)  # it stays if the user is on it
    elif tree.path.exists():
        shutil.rmtree(tree.path)
    ledger.forget(tree)
