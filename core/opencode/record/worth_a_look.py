"""The risky calls and the edits in a session's record."""

import ntpath
import posixpath
from collections.abc import Iterator, Sequence

from ...state.model.worth_a_look import MAX_EDITS, MAX_RISKY, RiskyCall
from ..risky.acts import act_in
from .live import Live
from .shapes import Message, SessionRow
from .turns import Turn
from .waiting import was_asked_about


def risky_calls(turns: Sequence[Turn], head: SessionRow, live: Live) -> tuple[RiskyCall, ...]:
    """The latest calls that did a listed act, each with its first.

    One that the user is asked about is listed at once, so that this is noted before the tray can end.
    """
    calls = []
    in_doubt = [(step, call) for step in _own_steps(turns, head) for call in step.calls if call.found]
    for step, call in in_doubt:
        was_asked = was_asked_about(step, call, live)
        is_over = call.ended is not None or step.written < live.started or live.has_ended
        for found in call.found if was_asked or call.status == "done" or (call.has_begun and is_over) else ():
            if act := act_in(found, step.folder or head.info.directory or ""):
                name, time = f"{step.id} {call.about.id}", call.ended or step.written
                calls.append(RiskyCall(act, f"{call.about.tool}: {found.text}", name, time, was_asked))
                break
    return tuple(calls[-MAX_RISKY:])


def edits(turns: Sequence[Turn], head: SessionRow) -> dict[str, float]:
    """When an edit tool last changed each file, by its absolute path."""
    times: dict[tuple[str, str], float] = {}
    for step in _own_steps(turns, head):
        for call in step.calls:
            if call.status == "done" and call.about.is_an_edit and (folder := step.folder or head.info.directory):
                times.update(((folder, path), call.ended or step.written) for path in call.about.paths)
    latest = sorted(times.items(), key=lambda pair: pair[1])[-MAX_EDITS:]
    return {path_from(*place): time for place, time in latest}


def path_from(folder: str, path: str) -> str:
    """The path as it is reached from that folder, with the slashes of the folder's own system."""
    paths = posixpath if folder.startswith("/") else ntpath
    return str(paths.normpath(paths.join(folder, path)))


def _own_steps(turns: Sequence[Turn], head: SessionRow) -> Iterator[Message]:
    """The agent's steps, without the user's own shell commands and a fork's copies."""
    return (step for turn in turns if not turn.is_housekeeping for step in turn.steps if step.created >= head.created)
