"""A teammate's health, from its process and its session. It needs no tray."""

import contextlib
import time

from ..base import config
from ..base.errors import TrayError
from ..base.text import duration
from ..base.threads import later
from ..opencode import http
from ..opencode.lines import server_events
from ..opencode.probe import probe
from ..opencode.unanswered import UNRESPONSIVE_SECONDS
from ..state import observations as seen
from ..state.views import MemberHealth
from . import records
from .records import Record

GRACE_SECONDS = 30
_LISTEN_SECONDS = 3


def check(team: str, name: str) -> tuple[MemberHealth, str]:
    try:
        record = records.load(team, name)
        if not record:
            return "unknown", "Another program started it, so its process cannot be told from a stranger's."
        if record.present_phase == "gone":
            return "dead", "Its process has ended."
        if record.present_phase != "running":
            return (
                "alive",
                "It is starting." if record.present_phase == "starting" else "It is asleep; a message wakes it.",
            )
        try:
            probe(record.api.endpoint, UNRESPONSIVE_SECONDS, record.line)
        except http.Unreachable:
            if time.time() - record.started < GRACE_SECONDS:
                return "alive", "It is starting."
            return "hung", f"Its server did not answer for {UNRESPONSIVE_SECONDS:.0f} s."
        return _of_session(record)
    except TrayError as error:
        return "unknown", str(error)


def _of_session(record: Record) -> tuple[MemberHealth, str]:
    going_on = record.api.catch_up([record.directory])
    for change in going_on:
        if isinstance(change, seen.Asked):
            return "alive", f"It waits for the user: {change.request.text[:200]}"
        if isinstance(change, seen.Retrying):
            return "alive", f"It is retrying: {change.message[:200]}"
    if not going_on:
        return "alive", "It is idle."
    last = record.api.last_message(record.session, record.directory)
    silence = time.time() - max(record.started, last.created) if last and not last.tool_is_running else 0
    if silence > config.load()[0].sessions.stall_seconds and not _says_anything(record):
        return "hung", f"Its model began a reply {duration(silence)} ago and is silent."
    return "alive", "It is working."


def _says_anything(record: Record) -> bool:
    """A long reply that is still arriving is work."""
    with (
        contextlib.suppress(http.Unreachable, ValueError),
        http.stream(record.api.endpoint, record.api.stream_path) as stream,
    ):
        later(_LISTEN_SECONDS, stream.interrupt)
        return any(data is None or record.api.translate(data).changes for data in server_events(stream.chunks))
    return False
