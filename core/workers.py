"""Background threads that survive their own faults, and say so while they last."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from opencode_tray.core.errors import explain
from opencode_tray.core.state.model import Problem

Item = TypeVar("Item")
log = logging.getLogger(__name__)


class Report(Protocol):
    def __call__(self, source: str, *problems: Problem) -> None: ...


def fault(what: str, error: BaseException, blinding: bool = True) -> Problem:
    return Problem(f"{what} failed: {explain(error)}", blinding)


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def later(seconds: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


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


class Worker(Generic[Item]):
    """Handles items in order on a thread of its own. Past `capacity` waiting items, new ones are dropped."""

    def __init__(self, what: str, handle: Callable[[Item], object], report: Report, capacity: int = 5000) -> None:
        self._what, self._handle, self._capacity = what, handle, capacity
        self._guard = Guard(what, report, blinding=False)
        self._queue: queue.SimpleQueue[tuple[Item] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._dropped = 0

    def submit(self, item: Item) -> None:
        """For one thread to call. The worker's own thread starts with its first item."""
        self._thread = self._thread or start_thread(self._what, self._run)
        if self._queue.qsize() < self._capacity:
            self._queue.put((item,))
        else:
            self._dropped += 1

    def finish(self, timeout: float = 2) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join(timeout)

    def _run(self) -> None:
        while entry := self._queue.get():
            with self._guard:
                self._handle(entry[0])
            if self._dropped and self._queue.empty():
                log.warning("%s fell behind and dropped %d items", self._what, self._dropped)
                self._dropped = 0
