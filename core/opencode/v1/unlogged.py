"""A rejection is never logged, and an approval only once the tool has finished. Both are inferred here."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from ...state import observations as seen
from ...state.model import ProcessId
from ...system.inspection import UNREADABLE
from ...system.process import handle
from . import database
from .log_runs import Run


def unlogged_answers(run: Run, database_path: Path, descendants: Collection[ProcessId]) -> Iterator[seen.SessionChange]:
    for session in run.sessions.values():
        if not session.requests:
            continue
        if database.last_reply_is_complete(database_path, session.id):
            yield seen.TurnEnded(session.id, aborted=True)
        elif len(session.requests) == 1 and _one_runs(descendants, session.requests[0].text, run.asked_at):
            yield seen.Answered(session.id, session.requests[0].id)


def _one_runs(descendants: Collection[ProcessId], command: str, since: float) -> bool:
    first_part = command.partition(" ; ")[0]
    for descendant in descendants:
        with contextlib.suppress(*UNREADABLE):
            process = handle(descendant)
            if process.create_time() > since - 1 and first_part in " ".join(process.cmdline()):
                return True
    return False
