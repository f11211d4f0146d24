"""Background threads that survive their own faults, and say so while they last."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from .problems import Guard, Report

Item = TypeVar("Item")
log = logging.getLogger(__name__)


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def later(seconds: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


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
