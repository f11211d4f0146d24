"""What the user can do with a teammate's work, whether or not the teammate is still there."""

import contextlib
from collections.abc import Collection

from msgspec.structs import replace

from ..base.errors import BadInput, TrayError
from ..base.redact import redact
from ..state.messages import outcomes
from ..state.model.teams import Progress, Trash
from ..state.model.work_review import Changes, Review, Unreadable
from . import commit_message, handing_back, lifecycle, names, records, roster, store
from .work import (
    changes,
    cut_off,
    jobs,
    last_review,
    ledger,
    merging,
    moving,
    noted,
    project,
    pushing,
    survey,
    targets,
    trash,
    updating,
    worktrees,
)
from .work.ledger import Worktree


def bring_back_undone_merges(team: str | None = None, name: str | None = None) -> None:
    """Restore each worktree that went to the trash as merged, and whose merge the user has since undone."""
    for entry in trash.entries():
        if (team, name) in ((None, None), (entry.tree.team, entry.tree.name)) and trash.holds_an_undone_merge(entry):
            with contextlib.suppress(TrayError, OSError):  # it stays in the trash, which then does not delete it
                restore(entry.tree.team, entry.tree.name, entry.id)


def worktree_of(team: str, name: str) -> Worktree:
    cut_off.settle_all()
    if not ledger.load(team, name):
        bring_back_undone_merges(team, name)
    return ledger.require(team, name)


def read_changes(team: str, name: str, with_patch: bool, since: Review | None = None) -> Changes:
    tree = worktree_of(team, name)
    try:
        work = changes.read(tree)
        found = changes.describe(tree, work, with_patch, last_review.as_it_would_be_now(work, since) if since else None)
    except TrayError as error:
        raise Unreadable(str(error)) from None
    check_command, last_look = "", None
    with contextlib.suppress(TrayError):  # a merge says what is wrong with the settings
        check_command = project.commands_for(tree.repository, tree.folder).of.check
    with contextlib.suppress(TrayError):
        last_look = last_review.last(tree)
    return replace(
        found,
        teammate_is_there=records.is_in_its_worktree(team, name),
        branches=tuple(each for each in targets.branches(work.project) if each != tree.branch),
        message=commit_message.for_its_work(tree, work),
        check_command=redact(check_command),
        check=survey.latest_check(noted.load(tree).check, work),
        last_look=last_look,
        remote=pushing.remote_for(tree, work.project, work.target.branch),
        pull_request=tree.pushed.pull_request if tree.pushed else "",
    )


def _typed(message: str) -> str:
    if "\0" in store.check_text(message, "message"):
        raise BadInput("The message holds a NUL character. Remove it.")
    return message.replace("\r\n", "\n").strip()


def merge(
    team: str,
    name: str,
    choices: merging.Choices = merging.Choices(),  # noqa: B008 (it is frozen)
    finishes: bool = False,
    progress: Progress = lambda step: None,
) -> outcomes.MergeOutcome:
    """Merge a teammate's work. Unless it `finishes`, one that is still there keeps its worktree, and can go on."""
    tree, choices = worktree_of(team, name), replace(choices, message=_typed(choices.message))
    outcome = merging.merge(tree, choices, lambda work: commit_message.for_its_work(tree, work), progress)
    if isinstance(outcome, outcomes.WorkMerged):
        with contextlib.suppress(TrayError):  # the merge stands, even if the teammate's record cannot be read
            if not records.is_in_its_worktree(team, name):
                return replace(outcome, worktree=worktrees.tidy_up_after(team, name, "merged"))
            if finishes:
                return replace(outcome, has_left=True, worktree=lifecycle.kill(team, name, True, "merged").worktree)
    return outcome


def push(
    tree: Worktree,
    seen: Review | None,
    runs_hooks: bool,
    message: str,
    opens_a_pull_request: bool,
    may_publish_yours: bool,
) -> outcomes.PushOutcome:
    typed = _typed(message)
    outcome = pushing.push(
        tree,
        seen,
        runs_hooks,
        lambda work: typed or commit_message.for_its_work(tree, work),
        opens_a_pull_request,
        may_publish_yours,
    )
    survey.of_the_project(tree.repository)
    return outcome


def update(team: str, name: str, progress: Progress) -> outcomes.WorkUpdated | outcomes.HandedBack:
    tree = worktree_of(team, name)
    # Under its lock no message reaches it, so no turn begins while its files move.
    with records.lock(team, name) if records.is_in_its_worktree(team, name) else contextlib.nullcontext():
        if (record := records.load(team, name)) and record.worktree and lifecycle.has_work_in_hand(record):
            raise TrayError(f"{name} is at work, and its files would change under it. Update once its turn has ended.")
        outcome = updating.update(tree)
    if isinstance(outcome, outcomes.MergeConflict):
        return handing_back.conflict(tree, progress, outcome.files)
    survey.of_the_project(tree.repository)
    return outcome


def set_target(team: str, name: str, typed: str) -> outcomes.TargetSet:
    branch = targets.checked(tree := worktree_of(team, name), typed)
    if not tree.is_ready:
        raise TrayError(f"The worktree of {name} is still being made. Try again once it is at work.")
    ledger.change(tree, lambda now: replace(now, target=branch))
    survey.of_the_project(tree.repository)
    return outcomes.TargetSet(name, branch)


def discard(team: str, name: str, seen: Review | None = None) -> outcomes.WorkDiscarded | outcomes.ChangedSinceReview:
    """Put a worktree in the trash. A teammate that is still there leaves, since its folder goes."""
    tree, has_left = ledger.require(team, name), records.is_in_its_worktree(team, name)
    if seen and (changed := last_review.changed_since(tree, changes.read(tree), seen)):
        return changed
    if not has_left:
        jobs.cancel(team, name)
    if has_left and isinstance(gone := lifecycle.kill(team, name, by_the_user=True).worktree, outcomes.TrashedWorktree):
        return outcomes.WorkDiscarded(team, name, has_left, gone)
    with ledger.lock():
        if has_left and not ledger.load(team, name):
            raise TrayError(f"{name} was still being set up, so it has left with no work to discard.")
        return outcomes.WorkDiscarded(
            team, name, has_left, worktrees.put_aside(ledger.require(team, name), "discarded")
        )


def read_the_trash() -> Trash:
    cut_off.settle_all()
    for newest in trash.entries()[:1]:
        with contextlib.suppress(TrayError, OSError), ledger.lock(0):  # or it is done next time
            trash.delete_expired(newest)
    return trash.listing()


def restore(team: str, name: str, entry_id: str = "") -> outcomes.WorkRestored:
    """Bring a worktree back from the trash, as kept work."""
    names.checked(team, "team")
    with ledger.lock():
        fitting = (each for each in trash.entries() if (each.tree.team, each.tree.name) == (team, name))
        if not (entry := next((each for each in fitting if entry_id in ("", each.id)), None)):
            which = f" with the id {entry_id[:80]!r}" * bool(entry_id)
            raise BadInput(
                f"The trash has no worktree of {name[:80]!r} in team {team}{which}. See `opencode-tray team trash`."
            )
        members = roster.read(team)["members"] if roster.config_path(team).exists() else []
        tree = moving.restore(entry, {each["name"] for each in members})
    return outcomes.WorkRestored(team, tree.name, str(tree.path), name)


def empty_the_trash(entry_ids: Collection[str]) -> outcomes.TrashEmptied:
    with ledger.lock():
        chosen = [each for each in trash.entries() if each.id in entry_ids]
        for each in chosen:
            trash.delete(each)
    return outcomes.TrashEmptied(len(chosen), sum(each.bytes for each in chosen))
