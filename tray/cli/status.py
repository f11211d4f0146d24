"""The `status` command."""

import itertools
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator

from ...core.base.markdown_marks import without_marks
from ...core.base.text import clip, clock, count, duration, escape_invisible, megabytes, money, one_line
from ...core.service.status import status as read_status
from ...core.state.messages.status import (
    Identity,
    InstanceStatus,
    LeftoverStatus,
    RequestStatus,
    SessionStatus,
    Status,
    TeammateStatus,
)
from ...core.wording.moments import carries_on_text
from . import output, status_line
from .status_line import machines_not_up, stale_machines

_REPLY_SHOWN = 200
_A_YEAR = 365 * 86_400


def run(options: Namespace) -> int:
    if options.line:
        return status_line.run(options.json)
    status = read_status()
    if options.json:
        output.say_json(status)
    else:
        output.say("\n".join(_status_lines(status)))
    return 0


def _joined(*parts: str | None) -> str:
    return " · ".join(one_line(part) for part in parts if part)


def _pid(row: Identity | TeammateStatus | LeftoverStatus) -> str | None:
    """A row's PID, as the commands take it."""
    return f"PID {row['machine']}:{row['far_pid']}" if row["far_pid"] else f"PID {row['pid']}" if row["pid"] else None


def _on(name: str, machine: str | None) -> str:
    return f"{name} on {machine}" if machine else name


def _typed(name: str, machine: str | None) -> str:
    return f"{machine}:{name}" if machine else name


def _status_lines(status: Status) -> Iterator[str]:
    yield f"{status['state']}: {status['summary']}"
    if status["keeps_awake"]:
        yield "Keeping this machine awake."
    yield from (_joined(text, link["text"]) for link, text in machines_not_up(status))
    lost = stale_machines(status)

    def stale(machine: str | None) -> str | None:
        return "stale" if machine in lost else None

    for instance in status["instances"]:
        yield "\n" + _instance_line(instance)
        yield from (f"  {note}" for note in [instance["note"]] if note)
        yield from _session_lines(instance["sessions"], instance["directory"] or "")
    for teammate in status["teammates"]:
        machine = teammate["machine"]
        who, health = (
            _on(f"{teammate['name']} of team {teammate['team']}", machine),
            stale(machine) or teammate["health"],
        )
        stage = teammate["work"]["text"] if teammate["work"] and teammate["work"]["stage"] != "working" else None
        yield "\n" + _joined(who, health, teammate["state"], stage, teammate["backend"], _pid(teammate))
        yield from _session_lines(teammate["sessions"])
        if teammate["plan_waits"]:
            yield f"  Its plan waits: opencode-tray team approve {_typed(teammate['team'], machine)} {teammate['name']}"
        if teammate["needs_restart"]:
            restart = f"opencode-tray team restart {_typed(teammate['team'], machine)} {teammate['name']}"
            yield f"  An older release started it, so it needs a restart: {restart}"
    for mail in status["unread_mail"]:
        read = f"opencode-tray team inbox {_typed(mail['team'], mail['machine'])}"
        yield f"\n{count(mail['unread'], 'new message')} from {_on(mail['name'], mail['machine'])}: {read}"
        yield f"  > {clip(one_line(mail['text']), _REPLY_SHOWN)}"
    for work in status["kept_work"]:
        look = f"opencode-tray team diff {_typed(work['team'], work['machine'])} {work['name']}"
        stage = f" ({one_line(work['work']['text'])})" if work["work"] and work["work"]["text"] else ""
        yield f"\n{_on(work['name'], work['machine'])} has left work for {one_line(work['project'])}{stage}: {look}"
    yield from _ended_lines(status)
    if names := [one_line(each["name"]) for each in status["reopenable"]]:
        yield f"\nRunning when the last tray ended: {', '.join(names)}. Bring them back with: opencode-tray reopen"
        yield from _session_lines([session for each in status["reopenable"] for session in each["sessions"]])
    results = status["unhosted_results"]
    for place, sessions in _by_place(results).items():
        yield "\n" + _joined(place, stale(sessions[0]["machine"]) or "not running")
        yield from _session_lines(sessions)
    for folder, until in status["muted_projects"].items():
        yield _joined(f"Muted: {folder}", f"until {clock(until)}" if until < time.time() + _A_YEAR else None)
    for left in status["leftovers"]:
        yield f"Left behind by {_on(left['project'], left['machine'])}: " + _joined(
            left["name"], _pid(left), megabytes(left["rss_bytes"])
        )
    yield from (f"Problem: {one_line(text)}" for text in status["problems"])


def _ended_lines(status: Status) -> Iterator[str]:
    def cut_off(sessions: Iterable[SessionStatus]) -> Iterator[str]:
        return (f"  Interrupted: {one_line(each['title'])}. {_how_to_resume(each)}" for each in sessions)

    for ended in status["ended"]:
        yield "\n" + _joined(
            ended["name"], ended["text"], _pid(ended), "stale" * (ended["machine"] in stale_machines(status))
        )
        yield from cut_off(each for each in status["interrupted"] if each["instance"] == ended["instance"])
    listed = {each["instance"] for each in status["ended"]}
    hosts = (*status["instances"], *status["teammates"])
    shown = {(each["machine"], each["id"]) for host in hosts for each in host["sessions"]}
    others = [
        each
        for each in status["interrupted"]
        if each["instance"] not in listed and (each["machine"], each["id"]) not in shown
    ]
    for place, sessions in _by_place(others).items():
        yield "\n" + _joined(place, "ended earlier")
        yield from cut_off(sessions)


def _how_to_resume(session: SessionStatus) -> str:
    return f"Carry on with: opencode-tray resume {_typed(session['id'], session['machine'])}"


def _by_place(sessions: Iterable[SessionStatus]) -> dict[str, list[SessionStatus]]:
    found: dict[str, list[SessionStatus]] = {}
    for each in sessions:
        found.setdefault(_on(each["directory"] or "OpenCode", each["machine"]), []).append(each)
    return found


def _instance_line(instance: InstanceStatus) -> str:
    return _joined(
        instance["name"],
        instance["kind"],
        None if instance["health"] == "no_api" else instance["health"],
        _pid(instance),
        f"port {instance['port']}" if instance["port"] else None,
        instance["version"],
        megabytes(instance["rss_bytes"]) if instance["rss_bytes"] else None,
        instance["directory"],
    )


def _session_lines(sessions: list[SessionStatus], hosts_folder: str | None = None) -> Iterator[str]:
    for session in sessions:
        is_elsewhere = hosts_folder is not None and session["directory"] != hosts_folder
        yield "  " + _joined(_session_line(session), session["directory"] if is_elsewhere else None)
        if reply := session["last_reply"] if session["state"] == "idle" else None:
            yield f"    > {clip(one_line(without_marks(reply)), _REPLY_SHOWN)}"
        if session["state"] == "interrupted":
            yield f"    {_how_to_resume(session)}"
        yield from (f"    Worth a look: {each['text']}" for each in session["risky"])
        yield from (f"    {each['text']} ({each['session']})" for each in session["collisions"])
        for request in session["requests"]:
            yield from _request_lines(request)


def _session_line(session: SessionStatus) -> str:
    state, since = session["state"].replace("_", " "), session["since"]
    todos, files = session["todos"], session["files_changed"]
    if moment := session["carries_on_at"]:
        state = carries_on_text(moment)
    elif session["unread"]:
        state = "done, new"
    elif since and state != "idle":
        state += (" {} ago" if state == "failed" else " for {}").format(duration(time.time() - since))
    return _joined(
        session["title"],
        state,
        "in a loop" if session["looping"] else None,
        session["text"],
        None if session["requests"] or state.startswith("stalled") else clip(one_line(session["tool"] or ""), 60),
        f"{todos['done']}/{todos['total']} todos" if todos else None,
        f"{count(files, 'file')} changed" if files else None,
        money(session["cost"]) if session["cost"] else None,
        session["id"],
    )


def _request_lines(request: RequestStatus) -> Iterator[str]:
    summary = escape_invisible(request["text"]) if request["type"] == "permission" else request["text"]
    yield f"    {request['id']}: " + summary.replace("\n", "\n      | ")
    action = request["action"]
    if request["type"] == "permission" and action != request["text"]:
        whole = request["diff"] or (f"{request['tool']} {action}" if action else "The whole action is not known.")
        yield from (f"      | {line}" for line in escape_invisible(whole).splitlines())
    if request["always"]:
        lasting = "for good in this project" if request["always_is_permanent"] else "until OpenCode ends"
        covered = f"{request['permission'] or ''} {', '.join(request['always'])}"
        yield f"      --always would allow, {lasting}: {one_line(escape_invisible(covered))}"
    for number, question in enumerate(request["questions"]):
        text = question["text"] if number else None  # the first is the request's own
        options = itertools.zip_longest(question["options"], question["descriptions"])
        yield "      " + _joined(
            text,
            "optional" if question["optional"] else None,
            *(f"{label} ({about})" if about else label for label, about in options),
        )
