"""What is wrong with the tray itself, and the guard that turns a fault in a repeating job into one."""

import logging
from typing import Protocol

from msgspec import Struct

from .errors import explain

log = logging.getLogger(__name__)


class Problem(Struct, frozen=True):
    text: str
    blinding: bool = False


class Report(Protocol):
    def __call__(self, source: str, *problems: Problem) -> None: ...


def fault(what: str, error: BaseException, blinding: bool = True) -> Problem:
    return Problem(f"{what} failed: {explain(error)}", blinding)


class Guard:
    """Wraps one round of a repeating job: a fault becomes a problem, which the next good round clears."""

    def __init__(self, what: str, report: Report, blinding: bool = True) -> None:
        self._what, self._report, self._blinding = what, report, blinding
        self._problem: Problem | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if error is None:
            self.clear()
        elif isinstance(error, Exception) and (found := fault(self._what, error, self._blinding)) != self._problem:
            log.error("%s failed", self._what, exc_info=error)
            self._problem = found
            self._report(self._what, found)
        return isinstance(error, Exception)

    def clear(self) -> None:
        if self._problem:
            self._problem = None
            self._report(self._what)
