"""Running the tray, and looking at what it knows."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...core.base.errors import BadInput
from ...core.base.text import megabytes, one_line
from ...core.service import client
from . import output

if TYPE_CHECKING:
    from ...core.state.model import Event


def call(command: str, **arguments: Any) -> Any:
    """Through the tray; where none runs, through a monitor that lives for this one command."""
    try:
        return client.call(command, 15 if command == "status" else 300, **arguments)
    except client.NotRunning:
        from ...core.service.assembly import run_once

        return run_once(command, arguments, os.getpid())


def run(options: Namespace) -> None:
    if options.json and not options.headless:
        raise BadInput("--json needs --headless, or a command such as status. See `opencode-tray --help`.")
    from ..icon.app import App

    def print_event(event: "Event") -> None:
        try:
            _print_event(event, options.json)
        except BrokenPipeError:
            output.discard()
            app.quit()  # its reader has gone, as with `| head`

    app = App(not options.headless, print_event if options.headless else None, output.warn)
    app.run()


def _print_event(event: "Event", as_json: bool) -> None:
    from ...core.service import history
    from ...core.state.events import moment_of, subject_of, verb_of

    if as_json:
        output.say_json_line(history.encode(event))
    else:
        moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment_of(event)))
        output.say(one_line(f"{moment}  {subject_of(event)} {verb_of(event)}: {history.safe_text(event)}"))


def events(options: Namespace) -> None:
    from ...core.service import history

    for event in history.follow() if options.follow else history.read():
        _print_event(event, options.json)


def status(options: Namespace) -> None:
    document = call("status")
    if options.json:
        output.say_json(document)
    else:
        output.say("\n".join(_status_lines(document)))


def _joined(*parts: object) -> str:
    return " · ".join(one_line(str(part)) for part in parts if part)


def _status_lines(status: Mapping[str, Any]) -> Iterator[str]:
    yield f"{status['state']}: {status['summary']}"
    for each in status["instances"]:
        pid, port, size = each["pid"], each["port"], each["rss_bytes"]
        facts = (pid and f"PID {pid}", port and f"port {port}", each["version"], size and megabytes(size))
        hidden = each["sight"] in ("hidden", "lost") and "sessions hidden"
        yield "\n" + _joined(each["name"], each["kind"], each["health"], hidden, *facts, each["directory"])
        yield from _session_lines(each["sessions"])
    for each in status["teammates"]:
        pid = each["pid"] and f"PID {each['pid']}"
        yield "\n" + _joined(
            f"{each['name']} of team {each['team']}", each["health"], each["state"], each["backend"], pid
        )
        yield from _session_lines(each["sessions"])
    for each in status["ended"]:
        yield "\n" + _joined(each["name"], each["text"], each["pid"] and f"PID {each['pid']}")
    for each in status["interrupted"]:
        yield f"  Interrupted: {one_line(each['title'])}. Carry on with: opencode-tray resume {each['id']}"
    for each in status["leftovers"]:
        yield f"Left behind by {each['project']}: " + _joined(
            each["name"], f"PID {each['pid']}", megabytes(each["rss_bytes"])
        )
    yield from (f"Problem: {one_line(text)}" for text in status["problems"])


def _session_lines(sessions: list[dict[str, Any]]) -> Iterator[str]:
    for session in sessions:
        cost = session["cost"] and f"${session['cost']:.2f}"
        yield "  " + _joined(session["title"], session["state"].replace("_", " "), session["text"], cost, session["id"])
        for request in session["requests"]:
            yield f"    {request['id']}: " + request["text"].replace("\n", "\n      | ")
            if request["always"]:
                yield f"      --always would allow: {one_line(', '.join(request['always']))}"
            for number, question in enumerate(request["questions"]):
                yield "      " + _joined(number and question["text"], *question["options"])
