"""Putting an idle teammate to sleep. Its own MCP server does it, so that it needs no tray."""

import contextlib
import time

from opencode_tray.core import config
from opencode_tray.core.errors import TrayError
from opencode_tray.core.launch import programs
from opencode_tray.core.state.model import Teammate
from opencode_tray.core.teams import seat as seats


def watch(me: Teammate) -> None:
    idle_since, last_id = time.monotonic(), ""
    while True:
        limit = config.load()[0].teams.sleep_after_seconds
        time.sleep(min(30, limit / 4))
        with contextlib.suppress(TrayError, OSError):
            seat = seats.load(me.team, me.name)
            if not seat or not seat.auto_close:
                return
            if seat.standing != "running":
                continue
            last = seat.api.last_message(seat.session, seat.directory)
            # Anything at work on this server counts: a subagent, or a session that the user began.
            if not last or last.id != last_id or seat.api.catch_up([seat.directory]):
                idle_since, last_id = time.monotonic(), last.id if last else ""
            elif time.monotonic() - idle_since >= limit:
                # From outside, since this process ends with the teammate.
                programs.start(programs.own_command("_sleep", "--", me.team, me.name, last_id), None, orphan=True)
                idle_since = time.monotonic()
