"""A teammate's health, from its process and its session. It needs no tray."""

import contextlib
import time

from opencode_tray.core import config
from opencode_tray.core.errors import TrayError
from opencode_tray.core.opencode import http
from opencode_tray.core.opencode.lines import server_events
from opencode_tray.core.opencode.probe import probe
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state.views import MemberHealth
from opencode_tray.core.teams import seat as seats
from opencode_tray.core.teams.seat import Seat
from opencode_tray.core.text import duration
from opencode_tray.core.watch.health import UNRESPONSIVE_SECONDS
from opencode_tray.core.workers import later

GRACE_SECONDS = 30
_LISTEN_SECONDS = 3


def check(team: str, name: str) -> tuple[MemberHealth, str]:
    try:
        seat = seats.load(team, name)
        if not seat:
            return "unknown", "Another program started it, so its process cannot be told from a stranger's."
        if seat.standing == "gone":
            return "dead", "Its process has ended."
        if seat.standing != "running":
            return ("alive", "It is starting." if seat.standing == "starting" else "It is asleep; a message wakes it.")
        try:
            probe(seat.api.endpoint, UNRESPONSIVE_SECONDS, seat.line)
        except http.Unreachable:
            if time.time() - seat.started < GRACE_SECONDS:
                return "alive", "It is starting."
            return "hung", f"Its server did not answer for {UNRESPONSIVE_SECONDS:.0f} s."
        return _of_session(seat)
    except TrayError as error:
        return "unknown", str(error)


def _of_session(seat: Seat) -> tuple[MemberHealth, str]:
    going_on = seat.api.catch_up([seat.directory])
    for change in going_on:
        if isinstance(change, seen.Asked):
            return "alive", f"It waits for the user: {change.request.text[:200]}"
        if isinstance(change, seen.Retrying):
            return "alive", f"It is retrying: {change.message[:200]}"
    if not going_on:
        return "alive", "It is idle."
    last = seat.api.last_message(seat.session, seat.directory)
    silence = time.time() - max(seat.started, last.created) if last and not last.tool_is_running else 0
    if silence > config.load()[0].sessions.stall_seconds and not _says_anything(seat):
        return "hung", f"Its model began a reply {duration(silence)} ago and is silent."
    return "alive", "It is working."


def _says_anything(seat: Seat) -> bool:
    """A long reply that is still arriving is work."""
    with (
        contextlib.suppress(http.Unreachable, ValueError),
        http.stream(seat.api.endpoint, seat.api.stream_path) as stream,
    ):
        later(_LISTEN_SECONDS, stream.interrupt)
        return any(data is None or seat.api.translate(data).changes for data in server_events(stream.chunks))
    return False
