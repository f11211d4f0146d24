"""The team commands. They work on the files, so they need no tray."""

import gc
import signal
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...core.base.errors import BadInput, TrayError, explain
from ...core.base.files import decode_text, read_text
from ...core.teams import health, lifecycle, messages, names, records, roster, spawner, store
from . import output


def _prompt(options: Namespace) -> str:
    if options.prompt_file is None:
        return str(options.prompt)
    if options.prompt_file == "-":
        return decode_text(sys.stdin.buffer.read(store.MAX_TEXT_BYTES + 1), store.MAX_TEXT_BYTES, "The prompt")
    try:
        return read_text(Path(options.prompt_file).expanduser(), store.MAX_TEXT_BYTES)
    except OSError as error:
        raise BadInput(explain(error)) from None


def spawn(options: Namespace) -> str | None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it undoes its steps, as on Ctrl+C
    choices = (options.dir, options.backend, options.model, options.template, options.instructions)
    record = spawner.spawn(
        spawner.Order(options.team, options.name, _prompt(options), *choices, worktree=options.worktree)
    )
    if not options.json:
        return spawner.describe(record)
    pane = record.window.pane if record.window else None
    output.say_json(
        {
            "team": record.team,
            "name": record.name,
            "agent_id": f"{record.name}@{record.team}",
            "backend": record.backend,
            "pid": record.process and record.process.pid,
            "directory": record.directory,
            "model": roster.member(record.team, record.name)["model"],
            "session": record.session,
            "pane": pane and pane.id,
            "branch": record.worktree and record.worktree.branch,
        }
    )
    return None


def _member(team: str, entry: roster.Entry) -> dict[str, Any]:
    status, detail = health.check(team, entry["name"])
    backend = entry.get("backendType")
    facts = {"backend": "terminal" if backend == "windows_terminal" else backend, "pid": entry.get("processId") or None}
    return {"name": entry["name"], **facts, "health": status, "detail": detail}


def list_teams(options: Namespace) -> int:
    teams, failed = [], False
    for team in roster.team_names():
        try:
            entries = roster.teammates(roster.read(team))
        except TrayError as error:
            output.warn(str(error))
            failed = True
            continue
        with ThreadPoolExecutor(16) as pool:
            teams.append((team, list(pool.map(_member, [team] * len(entries), entries))))
    if options.json:
        output.say_json([{"name": team, "teammates": members} for team, members in teams])
    else:
        for team, members in teams or [("No teams. `opencode-tray spawn` starts one.", [])]:
            output.say(team)
            for each in members:
                output.say(f"  {each['name']} · {each['backend']} · {each['health']} · {each['detail']}")
    return int(failed)


def _confirm_if_busy(options: Namespace, verb: str) -> None:
    if output.can_ask(options.yes) and lifecycle.is_busy(records.load(options.team, options.name)):
        output.confirm(f"{options.name} is busy. {verb} it anyway?")


def send(options: Namespace) -> str:
    return messages.send(options.team, names.acting_as(options.team), options.name, options.text)


def open_window(options: Namespace) -> str:
    return lifecycle.show(options.team, options.name)


def restart(options: Namespace) -> str:
    _confirm_if_busy(options, "Restart")
    return lifecycle.restart(options.team, options.name)


def shutdown(options: Namespace) -> str:
    return lifecycle.shut_down(options.team, options.name)


def kill(options: Namespace) -> str:
    _confirm_if_busy(options, "Kill")
    return lifecycle.kill(options.team, options.name)


def delete(options: Namespace) -> str:
    return lifecycle.delete_team(options.team)


def mcp(_: Namespace) -> None:
    gc.disable()  # the SDK's import makes many lasting objects, and a teammate's first turn waits for it
    from ..mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()
