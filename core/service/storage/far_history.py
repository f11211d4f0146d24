"""Writing one other machine's events to the history."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from ...base.backlog import Backlog
from ...base.problems import Guard, Report
from ...state.model.events import Event
from . import history
from .history import Batch

_UNWRITTEN_BATCHES = 5000


class FarHistory:
    """A queue of the machine's own, so that on a full disk its events crowd out no others."""

    def __init__(self, machine: str, report: Report) -> None:
        self._machine, self._cursor = machine, ""
        writing = Guard(f"Writing the history of {machine}", report, blinding=False)
        self._batches = Backlog[Batch](
            writing, lambda batches: history.append_batch(_joined(batches)), _UNWRITTEN_BATCHES, gap=_gap
        )

    def submit(self, events: Sequence[Event], cursor: str) -> None:
        """Take the machine's own among some events, and the cursor that follows them."""
        own = tuple(each for each in events if each.machine == self._machine)
        if own or cursor != self._cursor:
            self._cursor = cursor
            self._batches.submit(Batch(self._machine, own, cursor))

    def finish(self) -> None:
        if unwritten := self._batches.finish():
            with contextlib.suppress(OSError):  # then the machine sends them again
                history.put_batch_aside(_joined(unwritten))


def _joined(batches: Sequence[Batch]) -> Batch:
    return replace(batches[-1], events=tuple(event for each in batches for event in each.events))


def _gap(_dropped: int, last: Batch) -> Batch:
    gap = history.gap(
        0, "Some events could not be written to the history.", last.events[-1].moment if last.events else None
    )
    return replace(last, events=(replace(gap, machine=last.machine),))
