"""Carrying out the commands on the work in a worktree."""

import os
import time
from typing import Any, assert_never

from ...base import config
from ...base.text import count
from ...opencode.server import existing_folder
from ...state.messages import outcomes
from ...state.model import Teammate, events
from ...state.model.events import about_a_teammate
from ...state.model.teams import Progress
from ...teams import handing_back, names, own_work, review
from ...teams.work import checking, cut_off, jobs, last_review, ledger, project, survey
from ...teams.work.ledger import Worktree
from ...teams.work.merging import Choices
from .. import commands
from .agent_guard import is_started_by_an_agent, record


def execute(command: commands.WorkCommand, progress: Progress) -> object:
    match command:
        case commands.ReadProject(directory):
            return project.describe(existing_folder(directory))
        case commands.SaveProject(directory, setup, check):
            return project.save(existing_folder(directory), setup, check)
        case commands.ReadChanges(team, name, with_patch, since):
            names.acting_as(team)  # which refuses a teammate of another team
            return review.read_changes(team, name, with_patch, since)
        case commands.NoteReview(team, name, seen):
            if not is_started_by_an_agent(os.getpid()):
                last_review.remember(ledger.require(team, name), seen)
            return None
        case commands.SurveyWork(team, name):
            if tree := ledger.load(team, name):
                survey.of_the_project(tree.repository)
            return None
        case commands.SendComments(team, name, comments, seen):
            return handing_back.comments(review.worktree_of(team, name), comments, seen, progress)
        case commands.CheckWork(team, name):
            tree = review.worktree_of(team, name)
            return checking.check(tree, checking.required_commands(tree), progress)
        case commands.CheckOwnWork():
            return own_work.check(progress)
        case commands.CancelJob(team, name):
            return outcomes.JobCancelled(bool(jobs.cancel(team, name)))
        case commands.HandBackFailedCheck(team, name):
            return handing_back.failed_check(review.worktree_of(team, name), progress)
        case commands.UpdateWork(team, name):
            return review.update(team, name, progress)
        case commands.UpdateOwnWork():
            return own_work.update()
        case commands.SetTarget(team, name, branch):
            return review.set_target(team, name, branch)
        case commands.PushWork():
            return _push(command)
        case commands.MergeWork():
            return _merge(command, progress)
        case commands.HandBackConflict(team, name):
            return handing_back.conflict(review.worktree_of(team, name), progress)
        case commands.DiscardWork():
            return _discard(command)
        case commands.RestoreWork(team, name, entry):
            return review.restore(team, name, entry)
        case commands.EmptyTrash(entries):
            return review.empty_the_trash(entries)
        case commands.ReadTrash():
            return review.read_the_trash()
        case commands.FinishInterruptedWork():
            return cut_off.settle_all()
    assert_never(command)


def _about(tree: Worktree) -> dict[str, Any]:
    """The fields of an event about a worktree. Its task is the start of a prompt."""
    title = None if config.load()[0].sessions.private else tree.task or None
    return {**about_a_teammate(Teammate(tree.team, tree.name), tree.repository, time.time()), "title": title}


def _merge(it: commands.MergeWork, progress: Progress) -> outcomes.MergeOutcome:
    choices = Choices(it.seen, it.runs_hooks, it.runs_check, it.squashes, it.into, it.message)
    tree = review.worktree_of(it.team, it.name)
    outcome = review.merge(it.team, it.name, choices, it.finishes, progress)
    if isinstance(outcome, outcomes.WorkMerged) and outcome.files:
        record(
            events.WorkMerged(
                outcome.files, **_about(tree), text=f"{count(outcome.files, 'file')} into {outcome.branch}."
            )
        )
    return outcome


def _push(it: commands.PushWork) -> outcomes.PushOutcome:
    tree = review.worktree_of(it.team, it.name)
    outcome = review.push(tree, it.seen, it.runs_hooks, it.message, it.opens_a_pull_request, it.may_publish_yours)
    if isinstance(outcome, outcomes.WorkPushed) and not outcome.was_there:
        record(events.WorkPushed(**_about(tree), text=f"To {outcome.remote}, as {outcome.branch}."))
    return outcome


def _discard(it: commands.DiscardWork) -> outcomes.WorkDiscarded | outcomes.ChangedSinceReview:
    tree = ledger.require(it.team, it.name)
    outcome = review.discard(it.team, it.name, it.seen)
    if isinstance(outcome, outcomes.WorkDiscarded):
        record(events.WorkDiscarded(**_about(tree), text=f"It was on {tree.branch}, and is in the trash."))
    return outcome
