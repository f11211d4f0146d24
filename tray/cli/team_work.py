"""The team commands on the work in a worktree: from its project's set-up to a merge, a push or the trash."""

import re
import sys
from argparse import Namespace
from typing import TypeVar

from msgspec.structs import replace

from ...core.base.errors import BadInput, TrayError
from ...core.base.text import joined, one_line
from ...core.service import client, commands
from ...core.state.messages import outcomes
from ...core.state.messages.outcomes import ChangedSinceReview, HookRefused, MergeConflict, WorkChecked
from ...core.state.model import Teammate
from ...core.state.model.teams import Trashed
from ...core.state.model.work_review import LineComment, Unreadable
from ...core.wording.outcomes import sentence
from ...core.wording.work import (
    cut_off_sentence,
    file_line,
    merge_warnings,
    size_of,
    trashed_facts,
    what_a_discard_does,
)
from . import output
from .documents import document
from .jobs import JobOutput, undo_on_a_signal

Landing = TypeVar("Landing", commands.MergeWork, commands.PushWork)
_FILES_NAMED = 40


def _project(options: Namespace) -> int:
    if options.setup is not None or options.check is not None:
        output.say(sentence(client.send(commands.SaveProject(options.dir, options.setup, options.check))))
        return 0
    known = client.send(commands.ReadProject(options.dir))
    if not known.project:
        raise BadInput(f"{options.dir} is not in a git repository. Give the project's folder.")
    output.say(f"{known.project}\n  Set-up: {known.setup or 'none'}\n  Check: {known.check or 'none'}")
    if known.offered_setup and not known.is_in_the_settings:
        accept = f'opencode-tray team project --setup "{known.offered_setup}" --check "{known.offered_check}"'
        output.say(f"Its lock file suggests these. To accept them, run there:\n  {accept}")
    return 0


def _is_its_own(options: Namespace) -> bool:
    return client.send(commands.WhoAmI()) == Teammate(options.team, options.name)


def _check(options: Namespace) -> int:
    undo_on_a_signal()
    own, printed = _is_its_own(options), JobOutput()
    outcome = client.send(commands.CheckOwnWork() if own else commands.CheckWork(options.team, options.name), printed)
    if isinstance(outcome, MergeConflict):
        raise TrayError(f"{sentence(outcome)} `team update` has that resolved.")
    printed.finish(outcome.run)
    if outcome.run.ending != "passed":
        raise TrayError(f"{sentence(outcome)} {'' if own else _after_a_failed_check(options, outcome)}".strip())
    output.say(sentence(outcome))
    return 0


def _after_a_failed_check(options: Namespace, outcome: WorkChecked) -> str:
    if outcome.run.ending == "cancelled":
        return ""
    if not options.hand_back:
        return f"With --hand-back, {options.name} is sent its output."
    return sentence(client.send(commands.HandBackFailedCheck(options.team, options.name)))


def _update(options: Namespace) -> int:
    outcome = client.send(
        commands.UpdateOwnWork() if _is_its_own(options) else commands.UpdateWork(options.team, options.name)
    )
    if not isinstance(outcome, outcomes.WorkUpdated):
        raise TrayError(sentence(outcome))
    output.say(sentence(outcome))
    return 0


def _comment(options: Namespace) -> int:
    if len(options.comments) % 2:
        raise BadInput('Give each FILE:LINE its text, as in: app.py:12 "Name this better".')
    comments = []
    for place, text in zip(options.comments[::2], options.comments[1::2], strict=True):
        if not (found := re.fullmatch(r"(?:\./)?(.+):(-?)([0-9]{1,9})", place, re.DOTALL)):
            raise BadInput(f"{place[:80]!r} is not FILE:LINE. Put the text of each comment in quotes.")
        comments.append(LineComment(found[1], int(found[3]), text, is_removed=bool(found[2])))
    output.say(sentence(client.send(commands.SendComments(options.team, options.name, tuple(comments)))))
    return 0


def _target(options: Namespace) -> int:
    output.say(sentence(client.send(commands.SetTarget(options.team, options.name, options.branch))))
    return 0


def _cancel(options: Namespace) -> int:
    output.say(sentence(client.send(commands.CancelJob(options.team, options.name))))
    return 0


def _diff(options: Namespace) -> int:
    read = commands.ReadChanges(options.team, options.name, with_patch=not options.stat)
    changes = client.send(read)
    if since := options.since_last and changes.last_look:
        changes = client.send(replace(read, since=since))
    elif options.since_last:
        output.warn("You have not looked since its last merge, so this is all of its work.")
    if options.stat:
        output.say("\n".join([*map(file_line, changes.files), size_of(changes)]))
    elif not changes.patch:
        what = "since you last looked" if since else f"that {changes.into or 'the project'} lacks"
        output.warn(f"{options.name} has changed no file {what}.")
    elif sys.stdout.isatty():
        output.say(changes.patch.removesuffix("\n"))
    else:  # byte for byte, so that `git apply` takes it
        sys.stdout.buffer.write(changes.patch.encode(errors="surrogateescape"))
        sys.stdout.flush()
    for remark in merge_warnings(changes):
        output.warn(remark)
    client.send(commands.NoteReview(options.team, options.name, changes.review))
    return 0


def _merge(options: Namespace) -> int:
    team, name, verifies = options.team, options.name, not options.no_verify
    command = commands.MergeWork(
        team, name, None, verifies, _message(options), verifies, options.squash, options.into, options.finish
    )
    undo_on_a_signal()
    outcome = _as_reviewed(command, options.yes, printed := JobOutput())
    if isinstance(outcome, WorkChecked):
        printed.finish(outcome.run)
    if not isinstance(outcome, MergeConflict | WorkChecked):
        output.say(sentence(outcome))
        return 0
    if options.hand_back and options.into:  # so that it mends its work for that branch
        client.send(commands.SetTarget(team, name, options.into))
    if isinstance(outcome, WorkChecked):
        raise TrayError(f"{sentence(outcome)} Nothing was merged. {_after_a_failed_check(options, outcome)}".strip())
    if not options.hand_back:
        raise TrayError(f"{sentence(outcome)} With --hand-back, {name} is asked to resolve that.")
    raise TrayError(f"{sentence(outcome)} {sentence(client.send(commands.HandBackConflict(team, name)))}")


def _push(options: Namespace) -> int:
    command = commands.PushWork(
        options.team, options.name, None, not options.no_verify, _message(options), options.pr, options.yes
    )
    outcome = _as_reviewed(command, options.yes, JobOutput())
    if isinstance(outcome, MergeConflict):
        raise TrayError(f"{sentence(outcome)} `team update` has that resolved.")
    output.say(sentence(outcome))
    return int(bool(isinstance(outcome, outcomes.WorkPushed) and outcome.pull_request and outcome.pull_request.error))


def _message(options: Namespace) -> str:
    if not options.edit:
        return str(options.message)
    client.require_the_right_to(commands.MergeWork(options.team, options.name))
    usual = options.message or client.send(commands.ReadChanges(options.team, options.name, with_patch=False)).message
    if not output.can_ask(False):
        raise BadInput("--edit needs a terminal. Give the text with --message.")
    if not (edited := client.edit_a_message(usual).strip()):
        raise TrayError("The message is empty, so nothing was done.")
    return edited


def _as_reviewed(command: Landing, is_sure: bool, printed: JobOutput) -> outcomes.AnyOutcome:
    """Merge or push. If the work has changed since the user looked, ask first."""
    verb = "merge" if isinstance(command, commands.MergeWork) else "push"
    while isinstance(outcome := client.send(command, printed), ChangedSinceReview):
        told = sentence(outcome)
        if not (is_sure or output.can_ask(False)):
            raise TrayError(f"{told} Look again with `team diff --since-last`, or {verb} it as it is with --yes.")
        output.say(told.removesuffix(" Nothing was done."))
        if not is_sure:
            output.confirm(f"{verb.capitalize()} it as it is now?")
        command = replace(command, seen=outcome.review)
    if isinstance(outcome, HookRefused):
        output.say("\n".join(f"  {line}" for line in outcome.output.splitlines()))
        remedy = "Give it another with --message" if outcome.hook.endswith("-msg") else "Have that put right"
        raise TrayError(f"{sentence(outcome)} {remedy}, or skip your hooks with --no-verify.")
    return outcome


def _discard(options: Namespace) -> int:
    team, name, seen = options.team, options.name, None
    try:
        changes = client.send(commands.ReadChanges(team, name, with_patch=False))
    except Unreadable as error:
        output.say(f"What it holds cannot be told. {error}")
    else:
        output.say(what_a_discard_does(name, changes))
        for file in changes.files[:_FILES_NAMED]:
            output.say(f"  {file_line(file)}")
        seen = changes.review
    if not options.yes:
        output.confirm(f"Discard the work of {name}?", "Nothing was done. --yes discards it without asking.")
    outcome = client.send(commands.DiscardWork(team, name, None if options.yes else seen))
    if isinstance(outcome, ChangedSinceReview):
        raise TrayError(f"{sentence(outcome)} Look again.")
    output.say(sentence(outcome))
    return 0


def _trash(options: Namespace) -> int:
    trash = client.send(commands.ReadTrash(), on=options.on)
    for error in trash.errors:
        output.warn(error)
    if options.json:
        output.say_json([document(each, options.on) for each in trash.entries])
    else:
        output.say("\n".join(map(_trashed_lines, trash.entries)) or "The trash is empty.")
    if options.empty and trash.entries:
        if not options.yes:
            output.confirm("Delete all of that for good?", "Nothing was done. --yes empties it without asking.")
        output.say(sentence(client.send(commands.EmptyTrash(tuple(each.id for each in trash.entries)), on=options.on)))
    return 1 if trash.errors else 0


def _trashed_lines(entry: Trashed) -> str:
    heading = one_line(joined(f"{entry.team} {entry.name}", entry.project, trashed_facts(entry), entry.task))
    return (
        f"{heading}\n  opencode-tray team restore {entry.team} {entry.name} --id {entry.id}\n  {one_line(entry.path)}"
    )


def finish_interrupted_work() -> None:
    for each in client.send(commands.FinishInterruptedWork()):
        output.warn(cut_off_sentence(each))


COMMANDS = {
    "project": _project,
    "diff": _diff,
    "comment": _comment,
    "check": _check,
    "cancel": _cancel,
    "update": _update,
    "target": _target,
    "merge": _merge,
    "push": _push,
    "discard": _discard,
    "trash": _trash,
}
