"""Bringing a worktree's work into the project.

The merge is worked out apart from the user's checkout, which then only moves forward to the result.
"""

from pathlib import PurePosixPath

from msgspec.structs import replace

from ...base.errors import TrayError
from ...base.text import some_of
from ...state import outcomes
from . import changes, git, ledger
from .changes import Work
from .ledger import Worktree

_NO_SUCH_OPTION = 129
_MARKER = "^<<<<<<< "


def require_as_seen(tree: Worktree, work: Work, fingerprint: str) -> None:
    if fingerprint and fingerprint != work.fingerprint:
        raise TrayError(f"{tree.name}'s work has changed since you looked, so nothing was done. Look again.")


def merge(tree: Worktree, fingerprint: str) -> outcomes.WorkMerged | outcomes.MergeConflict:
    with git.lock():
        work = changes.read(tree)
        require_as_seen(tree, work, fingerprint)
        into = _ready_branch(tree, work)
        project, subject = work.project, tree.task or f"Work of {tree.name}"
        message = f"{subject}\n\nBy {tree.name} of team {tree.team}."
        whole = git.commit(project, work.content, [work.tip], message) if work.is_dirty else work.tip
        keeps_commits = work.is_on_the_projects_line and not _has_committed_what_is_left_out(tree, work)
        content, conflicts = _try(work, whole, keeps_commits)
        if conflicts:
            return outcomes.MergeConflict(tree.team, tree.name, into, conflicts)
        files = git.listed(project, "diff-tree", "-r", "-z", "--name-only", work.head, content)
        _refuse_to_touch_uncommitted(work, files)
        _refuse_conflict_markers(tree, work, content)
        _fetch_into_the_submodules(tree, work)
        if not files:
            result = work.head
        elif not keeps_commits:
            result = git.commit(project, content, [work.head], message)
        elif git.is_ancestor(project, work.head, whole):
            result = whole
        else:
            result = git.commit(project, content, [work.head, whole], f"Merge {tree.branch}: {subject}")
        careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--commit")
        git.run(project, "merge", "--quiet", *careful, result)
        if git.is_a_checkout(tree.path):
            git.run(tree.path, "reset", "--quiet", "--mixed", whole)  # its files stay, and now count as committed
        else:
            git.run(project, "update-ref", f"refs/heads/{tree.branch}", whole)
        ledger.save(replace(tree, start=whole))
    changed = git.listed(project, "diff-tree", "-r", "-z", "--find-renames", "--name-only", work.head, content)
    return outcomes.WorkMerged(tree.team, tree.name, into, str(project), len(changed))


def _ready_branch(tree: Worktree, work: Work) -> str:
    if git.is_in_mid_operation(work.project):
        raise TrayError(f"{work.project} is in the middle of a merge, a rebase or the like. Finish that first.")
    if git.is_a_checkout(tree.path) and git.is_in_mid_operation(tree.path):
        raise TrayError(f"{tree.path} is in the middle of a merge or a rebase. Have it finished and committed first.")
    if dirty := [each.path for each in work.submodules if each.is_dirty]:
        raise TrayError(f"The submodule {some_of(dirty)} in {tree.path} has uncommitted work. Have it committed first.")
    if not (branch := git.branch_of(work.project)):
        raise TrayError(f"{work.project} is on no branch. Switch to the one that is to get the work.")
    return branch


def _has_committed_what_is_left_out(tree: Worktree, work: Work) -> bool:
    """Its commits would then bring that into the project's history."""
    touched = git.listed(work.project, "log", "-m", "-z", "--format=", "--name-only", f"{work.base}..{work.tip}")
    return any(_is_within(path.lstrip("\n"), set(tree.left_out)) for path in touched)


def _is_within(path: str, places: set[str]) -> bool:
    return not places.isdisjoint([path, *map(str, PurePosixPath(path).parents)])


def _try(work: Work, whole: str, keeps_commits: bool) -> tuple[str, tuple[str, ...]]:
    """The merged tree, and the files that conflict."""
    # A stand-in for the project's commit makes git merge from our base, as --merge-base does only since 2.40.
    ours = work.head if keeps_commits else git.commit(work.project, f"{work.head}^{{tree}}", [work.base], "Trial")
    done = git.attempt(work.project, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, whole)
    if not done.stdout or done.returncode not in (0, 1):
        if git.attempt(work.project, "merge-tree", "--write-tree", ours, ours).returncode in (128, _NO_SUCH_OPTION):
            raise TrayError("Merging needs git 2.38 or later. Upgrade it, or commit in the worktree and merge by hand.")
        raise git.failure(done)
    content, *conflicts = git.text_of(done).split("\0")[:-1]
    return content, tuple(conflicts or ["(git names no file)"] * done.returncode)


def _refuse_to_touch_uncommitted(work: Work, files: list[str]) -> None:
    """git's own refusal would let a file that the user has deleted come back."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    uncommitted = {entry[3:] for entry in git.listed(work.project, "status", *options)}
    if in_the_way := [path for path in files if _is_within(path, uncommitted)]:
        raise TrayError(
            f"You have uncommitted changes in {some_of(in_the_way)}, which this work changes too. "
            "Nothing was merged. Commit or stash yours, and merge again."
        )


def _refuse_conflict_markers(tree: Worktree, work: Work, content: str) -> None:
    """As a teammate may leave when a conflict has been handed back."""
    touched = git.listed(work.project, "diff-tree", "-r", "-z", "--name-only", f"-G{_MARKER}", work.head, content)
    found = (git.attempt(work.project, "grep", "--quiet", _MARKER, f"{content}:{path}") for path in touched)
    if marked := [path for path, done in zip(touched, found, strict=True) if not done.returncode]:
        raise TrayError(
            f"{tree.name} has left conflict markers in {some_of(marked)}, so nothing was merged. "
            f"Have them resolved. If they belong there, commit in {tree.path} and merge by hand."
        )


def _fetch_into_the_submodules(tree: Worktree, work: Work) -> None:
    for path in changes.only_in_submodules(tree, work):
        if git.is_a_checkout(own := work.project / path):
            source = (str(tree.path / path), f"+HEAD:refs/heads/{tree.branch}")
            git.run(own, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *source)
