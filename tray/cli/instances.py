"""The menu's actions as commands."""

from argparse import Namespace
from typing import Any

from ...core.service import client
from . import output
from .status import call


def approve(options: Namespace) -> Any:
    return call("decide", request_id=options.request, decision="always" if options.always else "once")


def reject(options: Namespace) -> Any:
    return call("decide", request_id=options.request, decision="reject")


def answer(options: Namespace) -> Any:
    return call("answer", request_id=options.request, answers=[[text] for text in options.text])


def start(options: Namespace) -> str:
    """Here and not in the tray, so that the server gets this shell's environment."""
    from ...core.opencode import server

    return server.start_plain(options.folder, options.port).announcement


def _confirm_if_busy(options: Namespace, verb: str) -> None:
    if output.can_ask(options.yes):
        status = call("status")
        for each in (*status["instances"], *status["teammates"]):
            busy = [s for s in each["sessions"] if s["state"] not in ("idle", "failed", "interrupted")]
            if each["pid"] == options.pid and busy:
                output.confirm(f"{each['name']} is busy with {busy[0]['title']!r}. {verb} it anyway?")


def stop(options: Namespace) -> Any:
    _confirm_if_busy(options, "Stop")
    return call("stop", target=options.pid)


def restart(options: Namespace) -> Any:
    _confirm_if_busy(options, "Restart")
    return call("restart", target=options.pid, resume=options.resume)


def resume(options: Namespace) -> Any:
    return call("resume", session_id=options.session)


def focus(options: Namespace) -> Any:
    return call("focus", target=options.pid)


def details(options: Namespace) -> str:
    from ...core.recovery import report

    return report.latest(options.pid).read_text(encoding="utf-8").rstrip()


def dismiss(options: Namespace) -> Any:
    return call("dismiss", subject=options.pid)


def cleanup(_: Namespace) -> Any:
    return client.call("cleanup")  # only the tray knows whose children they were


def mute(options: Namespace) -> Any:
    return call("mute", seconds=options.seconds)


def desktop(options: Namespace) -> str:
    from ...core.opencode import desktop, server

    desktop.open_desktop(desktop.link(server.existing_folder(options.folder)) if options.folder else None)
    return "Opened OpenCode Desktop."
