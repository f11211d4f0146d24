"""The sentences about the work in a teammate's worktree."""

import time
from collections.abc import Iterator
from typing import assert_never

from ..base.text import count, joined, megabytes, one_line, some_of
from ..state.messages import outcomes
from ..state.model.teams import CutOff, Trashed
from ..state.model.work_review import Changes, FileChange
from .standing import run_sentence
from .teams import fate_of, with_unread

_PRINTED_LINES = 40
_LEFT_OUT = "Its own commits held a copied file or a secret, so they were left out and the work is one commit."
_ASKED = {
    "conflict": "has been asked to resolve the conflict",
    "check": "has been sent the check's output",
    "comments": "has been sent your comments",
}


def work_sentence(outcome: outcomes.WorkOutcome) -> str:
    match outcome:
        case outcomes.WorkMerged(printed=printed):
            return _above(printed, " ".join(_merged(outcome)))
        case outcomes.ChangedSinceReview(name=name, files=files, other_branch=branch):
            changes = [f"{name}'s work has changed in {some_of(files, 30)}"] * bool(files)
            changes += [f"its target is now {branch}"] * bool(branch)
            return f"Since you looked, {', and '.join(changes)}. Nothing was done."
        case outcomes.HookRefused(name=name, hook=hook, was_a_push=was_a_push):
            nothing = f"so nothing was {'pushed' if was_a_push else 'merged'}"
            if hook.endswith("-msg"):
                return f"Your {hook} hook refused the message for {name}'s work, {nothing}."
            return f"Your {hook} hook refused {name}'s work, {nothing}. It ran in a copy with no build output."
        case outcomes.WorkRestored(team, name, path, was_named):
            renamed = f" The name {was_named} is in use, so it is now called {name}." * (name != was_named)
            return f"The worktree is back in {path}.{renamed} `opencode-tray team diff {team} {name}` shows its work."
        case outcomes.TrashEmptied(entries, size):
            return f"Deleted {count(entries, 'worktree')} for good, with {megabytes(size)}."
        case outcomes.MergeConflict(name=name, branch=branch, files=files):
            return f"{name}'s work conflicts with {branch} in {some_of(files, 30)}. Nothing was changed."
        case outcomes.HandedBack(name, why, unread, files):
            where = f" in {some_of(files, 30)}" * bool(files)
            return with_unread(f"{name} {_ASKED[why]}{where}, and will report.", unread)
        case outcomes.WorkDiscarded(name=name, has_left=has_left, worktree=worktree):
            return f"Discarded {name}'s work{', and it has left the team' if has_left else ''}. {fate_of(worktree)}"
        case outcomes.WorkChecked(run=run, had_a_setup=had_a_setup):
            bare = " It ran in a clean copy. If it lacks dependencies there, give the project a set-up command."
            return run_sentence(run) + bare * (run.ending == "failed" and not had_a_setup)
        case outcomes.JobCancelled(was_running):
            return "Cancelled." if was_running else "No set-up or check is running for it."
        case outcomes.WorkUpdated(name, branch, commits):
            gained = f"{name}'s worktree has gained {count(commits, 'commit')} of {branch}."
            return gained if commits else f"{name}'s worktree has all of {branch} already."
        case outcomes.ConflictToResolve(steps=steps):
            return f"Nothing was changed. {steps}"
        case outcomes.TargetSet(name, branch):
            return f"{name}'s work will land on {branch}."
        case outcomes.WorkPushed(printed=printed):
            return _above(printed, " ".join(_pushed(outcome)))
        case outcomes.ProjectSaved(project, setup, check):
            commands = (f"`{one_line(each)}`" if each else "none" for each in (setup, check))
            return "Saved for {}. Set-up: {}. Check: {}.".format(project, *commands)
    assert_never(outcome)


def _above(printed: str, sentence: str) -> str:
    return "\n".join([sentence, *(f"  {line}" for line in printed.splitlines()[-_PRINTED_LINES:])])


def _pushed(pushed: outcomes.WorkPushed) -> Iterator[str]:
    if pushed.was_there:
        yield f"{pushed.remote} has all of {pushed.name}'s work already, as {pushed.branch}."
    else:
        yield f"Pushed {pushed.name}'s work to {pushed.remote}, as {pushed.branch}."
    if pushed.left_out_commits:
        yield _LEFT_OUT
    if pushed.changed_by_hooks:
        yield f"Your hooks changed {some_of(pushed.changed_by_hooks)}."
    if pushed.your_commits:
        yield f"It builds on {count(pushed.your_commits, 'commit')} of {pushed.into} that you had not pushed."
    match pushed.pull_request:
        case outcomes.PullRequest("opened", url):
            yield f"Opened a pull request: {url}"
        case outcomes.PullRequest("was_open", url):
            yield f"Its pull request is {url}"
        case outcomes.PullRequest("by_hand", url, error):
            yield (
                f"gh opened no pull request: {error.rstrip('.')}."
                if error
                else "gh is not installed, so no pull request was opened."
            )
            yield f"Open one at {url}" if url else f"Open one into {pushed.into} on the remote's own site."


def _merged(merged: outcomes.WorkMerged) -> Iterator[str]:
    if merged.files:
        yield f"Merged {merged.name}'s work into {merged.branch}: {count(merged.files, 'file')} changed."
    else:
        yield f"{merged.branch} has all of that work already."
    if merged.was_checked:
        yield "The check passed."
    if merged.has_left:
        yield f"{merged.name} has left the team."
    if merged.left_out_commits:
        yield _LEFT_OUT
    if merged.changed_by_hooks:
        yield f"Your hooks changed {some_of(merged.changed_by_hooks)}."
    if merged.still_uncommitted and not isinstance(merged.worktree, outcomes.TrashedWorktree):
        yield "Its worktree was busy, so those files still show as uncommitted there. A later merge allows for that."
    if merged.worktree:
        yield fate_of(merged.worktree)


def cut_off_sentence(found: CutOff) -> str:
    match found.result:
        case "merged":
            return f"A merge into {found.place} was cut off after it had landed."
        case "undone":
            spared = f" You have changed {some_of(found.spared)} since, which stays as it is." * bool(found.spared)
            return f"A merge into {found.place} was cut off, and has been undone.{spared}"
        case "updated":
            return f"An update or a push of {found.place} was cut off. All of its work is there, so do that again."
        case "put_aside":
            return f"A worktree was on its way to the trash, and is now at {found.place}."
        case "restored":
            return f"A worktree was on its way back from the trash, and is now at {found.place}."
        case "stuck":
            return f"A merge or a clean-up was cut off, and cannot be finished yet. {found.error}"


def trashed_facts(entry: Trashed) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
    return joined(f"{entry.reason} {when}", megabytes(entry.bytes) if entry.bytes >= 2**20 else "under 1 MB")


def size_of(changes: Changes) -> str:
    files = f"{count(len(changes.files), 'file')}, +{changes.added:,} −{changes.removed:,}"
    return ", ".join(
        [files if changes.files else "no changed files", *([count(changes.commits, "commit")] * bool(changes.commits))]
    )


def file_line(file: FileChange) -> str:
    name = one_line(f"{file.was} → {file.path}" if file.was else file.path)
    if file.added is None:
        return f"{name}  binary"
    return f"{name}  {f'+{file.added:,} −{file.removed:,}' if file.added or file.removed else 'no line changed'}"


def merge_warnings(changes: Changes) -> list[str]:
    """What the user should know of a worktree that its diff does not show."""
    commits, ignored = (one_line(some_of(each, 5)) for each in (changes.left_on_its_branch, changes.ignored))
    left = f"The worktree has moved away from branch {changes.branch}, which has commits of its own: {commits}."
    return [
        *[f"It conflicts with {changes.into or 'the project'} in {some_of(changes.conflicts, 5)}."]
        * bool(changes.conflicts),
        *[left] * bool(changes.left_on_its_branch),
        *[f"Never merged, since git ignores them or they were copied in: {ignored}."] * bool(ignored),
    ]


def what_a_discard_does(name: str, changes: Changes) -> str:
    leaves = f" {name} leaves the team." if changes.teammate_is_there else ""
    loss = f"This moves the worktree and its branch to the trash, with {size_of(changes)}.{leaves}"
    return " ".join([loss, *merge_warnings(changes)])
