"""Putting an idle teammate to sleep. Its own MCP server does it, so that it needs no tray."""

import contextlib
import time

from ..base import config
from ..base.errors import TrayError
from ..state.model import Teammate
from ..system import programs
from . import records


def watch(me: Teammate) -> None:
    idle_since, last_id = time.monotonic(), ""
    while True:
        limit = config.load()[0].teams.sleep_after_seconds
        time.sleep(min(30, limit / 4))
        with contextlib.suppress(TrayError, OSError):
            record = records.load(me.team, me.name)
            if not record or not record.auto_close:
                return
            if record.present_phase != "running":
                continue
            last = record.api.last_message(record.session, record.directory)
            # Anything at work on this server counts: a subagent, or a session that the user began.
            if not last or last.id != last_id or record.api.catch_up([record.directory]):
                idle_since, last_id = time.monotonic(), last.id if last else ""
            elif time.monotonic() - idle_since >= limit:
                # From outside, since this process ends with the teammate.
                programs.start(programs.own_command("_sleep", "--", me.team, me.name, last_id), None, orphan=True)
                idle_since = time.monotonic()
