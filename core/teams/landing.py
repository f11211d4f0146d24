"""What the user can do with a teammate's work, whether or not the teammate is still there."""

from pathlib import Path

from msgspec.structs import replace

from ..base.errors import TrayError
from ..state import outcomes
from ..state.team_orders import LEAD, Progress, SpawnOrder
from ..state.team_work import Changes, Unreadable
from . import lifecycle, messages, records, spawner
from .work import changes, git, ledger, merging, worktrees


def _is_still_there(team: str, name: str) -> bool:
    record = records.load(team, name)
    return bool(record and record.worktree)


def read_changes(team: str, name: str, with_patch: bool) -> Changes:
    tree = ledger.require(team, name)
    if not tree.is_ready:
        raise Unreadable(f"The worktree of {name} is still being made, or its start was cut off. It holds no work.")
    try:
        found = changes.describe(tree, changes.read(tree), with_patch)
    except TrayError as error:
        raise Unreadable(str(error)) from None
    return replace(found, teammate_is_there=_is_still_there(team, name))


def merge(team: str, name: str, fingerprint: str) -> outcomes.WorkMerged | outcomes.MergeConflict:
    """A teammate that is still there keeps its worktree, and can go on."""
    outcome = merging.merge(ledger.require(team, name), fingerprint)
    if isinstance(outcome, outcomes.MergeConflict) or _is_still_there(team, name):
        return outcome
    kept = worktrees.tidy_up_after(team, name)
    return replace(outcome, kept=kept, is_tidied_up=not kept)


def discard(team: str, name: str, fingerprint: str) -> outcomes.WorkDiscarded:
    """A teammate that is still there leaves, since its folder goes."""
    tree, has_left = ledger.require(team, name), _is_still_there(team, name)
    if fingerprint:
        merging.require_as_seen(tree, changes.read(tree), fingerprint)
    if has_left:
        lifecycle.kill(team, name)
    with git.lock():
        worktrees.remove(tree)
    return outcomes.WorkDiscarded(team, name, has_left)


def hand_back(team: str, name: str, progress: Progress) -> outcomes.ConflictHandedBack:
    """One that has left is started anew in its worktree."""
    tree = ledger.require(team, name)
    branch = git.branch_of(tree.repository) or git.run(tree.repository, "rev-parse", "HEAD")
    request = (
        f"Your work conflicts with the project's branch {branch}. In your own worktree, {tree.path}: commit what you "
        f"have, merge {branch} into your branch, resolve the conflicts so that both sides' intent is kept, run the "
        f"project's checks, and commit the merge. Leave {tree.repository} alone. Then tell {LEAD}."
    )
    if _is_still_there(team, name):
        return outcomes.ConflictHandedBack(name, messages.send(team, LEAD, name, request).unread)
    if not git.is_a_checkout(tree.path):
        raise TrayError(f"{tree.path} is gone, so no teammate can work there. Merge {tree.branch} by hand.")
    prompt = f"You carry on earlier work{f', whose task began: {tree.task}' if tree.task else '.'}\n\n{request}"
    project = str(Path(tree.repository, tree.folder))
    spawner.spawn(SpawnOrder(team, name, prompt, project, takes_over_its_worktree=True), progress)
    return outcomes.ConflictHandedBack(name, None)
