"""The team commands for hearing back, and for landing the work."""

import contextlib
import sys
import time
from argparse import Namespace

from ...core.base.errors import TrayError
from ...core.base.text import joined, one_line
from ...core.service import client, team_commands
from ...core.state.outcomes import MergeConflict
from ...core.state.team_work import Letter, Unreadable
from ..wording.sentences import sentence
from ..wording.teams import beyond_a_merge, file_line, size_of, task_state, what_would_be_lost
from . import output

_FILES_NAMED = 40


def _inbox(options: Namespace) -> int:
    mail = client.send(team_commands.ReadLeadsMail(options.team, marks_as_seen=not options.json))
    if options.json:
        output.say_json([{**message, "new": letter.is_new} for letter, message in mail])
    else:
        output.say("\n\n".join(_as_text(letter) for letter, _ in mail) or "No teammate has written to the lead.")
    return 0


def _as_text(letter: Letter) -> str:
    """Indented, so that no message can pass for another's heading."""
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(letter.time)) if letter.time else ""
    heading = joined(letter.sender, when, one_line(letter.summary), "new" * letter.is_new)
    return "\n".join([heading, *(f"  {line}".rstrip() for line in letter.text.strip().splitlines())])


def _tasks(options: Namespace) -> int:
    tasks = client.send(team_commands.ListTasks(options.team))
    if options.json:
        output.say_json(tasks)
        return 0
    for task in tasks:
        output.say(one_line(joined(task["id"], task_state(task), task.get("owner"), task["subject"])))
        for line in str(task["description"] or "").strip().splitlines():
            output.say(f"  {line}".rstrip())
    if not tasks:
        output.say("The team has no tasks.")
    return 0


def _diff(options: Namespace) -> int:
    changes = client.send(team_commands.ReadChanges(options.team, options.name, with_patch=not options.stat))
    if options.stat:
        output.say("\n".join([*map(file_line, changes.files), size_of(changes)]))
    elif not changes.patch:
        output.warn(f"{options.name} has changed no file that the project lacks.")
    elif sys.stdout.isatty():
        output.say(changes.patch.removesuffix("\n"))
    else:  # byte for byte, so that `git apply` takes it
        sys.stdout.buffer.write(changes.patch.encode(errors="surrogateescape"))
        sys.stdout.flush()
    for remark in beyond_a_merge(changes):
        output.warn(remark)
    return 0


def _merge(options: Namespace) -> int:
    outcome = client.send(team_commands.MergeWork(options.team, options.name))
    if not isinstance(outcome, MergeConflict):
        output.say(sentence(outcome))
        return 0
    if not options.hand_back:
        raise TrayError(f"{sentence(outcome)} With --hand-back, {options.name} is asked to resolve that.")
    handed_back = client.send(team_commands.HandBackConflict(options.team, options.name))
    raise TrayError(f"{sentence(outcome)} {sentence(handed_back)}")


def _discard(options: Namespace) -> int:
    team, name, fingerprint = options.team, options.name, ""
    try:
        changes = client.send(team_commands.ReadChanges(team, name, with_patch=False))
    except Unreadable as error:
        output.say(f"What would be lost cannot be told. {error}")
    else:
        output.say(what_would_be_lost(name, changes))
        for file in changes.files[:_FILES_NAMED]:
            output.say(f"  {file_line(file)}")
        fingerprint = changes.fingerprint
    if not options.yes:
        output.confirm(f"Discard the work of {name}?", "Nothing was done. --yes discards it without asking.")
    output.say(sentence(client.send(team_commands.DiscardWork(team, name, "" if options.yes else fingerprint))))
    return 0


def _delete(options: Namespace) -> int:
    unread = []
    with contextlib.suppress(TrayError):  # a damaged inbox is no reason to keep the team
        mail = client.send(team_commands.ReadLeadsMail(options.team, marks_as_seen=False))
        unread = [_as_text(letter) for letter, _ in mail if letter.is_new]
    output.say(sentence(client.send(team_commands.DeleteTeam(options.team))))
    if unread:
        output.say("\n\n".join(["You had not read this, which went with it:", *unread]))
    return 0


COMMANDS = {"inbox": _inbox, "tasks": _tasks, "diff": _diff, "merge": _merge, "discard": _discard, "delete": _delete}
