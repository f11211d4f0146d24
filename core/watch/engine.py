"""The thread that alone owns live state: observations in, snapshots and events out."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence

from ..base.problems import Problem, fault
from ..state import observations as seen
from ..state.model import Event, Snapshot
from ..state.reducer import reduce

# Runs on the engine's thread, so it may only hand work to another.
Listener = Callable[[Snapshot, Sequence[Event]], None]

# A full queue makes the streams wait, which bounds memory and loses nothing.
_QUEUE_SIZE = 2000
_BATCH_SIZE = 200
log = logging.getLogger(__name__)


class Engine:
    def __init__(self, initial: Snapshot) -> None:
        self.snapshot = initial
        self._queue: queue.Queue[seen.Observation | threading.Event | None] = queue.Queue(_QUEUE_SIZE)
        self._listeners: list[Listener] = []
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._queue.put(None)
        self._thread.join(2)

    def post(self, observation: seen.Observation) -> None:
        self._queue.put(observation)

    def report(self, source: str, *problems: Problem) -> None:
        """Set a source's problems; with none, clear them."""
        self.post(seen.ProblemsSeen(source, problems))

    def settled(self) -> Snapshot:
        """The snapshot once everything posted so far is in it."""
        reached = threading.Event()
        self._queue.put(reached)
        reached.wait(5)
        return self.snapshot

    def wait_until(self, condition: Callable[[Snapshot], object], timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: bool(condition(self.snapshot)), timeout)

    def _run(self) -> None:
        while True:
            batch = [self._queue.get()]
            while len(batch) < _BATCH_SIZE and not self._queue.empty():
                batch.append(self._queue.get_nowait())
            self._apply([item for item in batch if isinstance(item, seen.Observation)])
            for item in batch:
                if isinstance(item, threading.Event):
                    item.set()
            if None in batch:
                return

    def _apply(self, observations: Sequence[seen.Observation]) -> None:
        state = self.snapshot
        events: list[Event] = []
        for observation in observations:
            try:
                state, new_events = reduce(state, observation, time.time())
                events += new_events
            except Exception as error:
                state = self._faulty(state, error)
        if state is self.snapshot:
            return
        self.snapshot = state
        for listener in self._listeners:
            try:
                listener(state, events)
            except Exception as error:
                self.snapshot = self._faulty(self.snapshot, error)
        with self._changed:
            self._changed.notify_all()

    @staticmethod
    def _faulty(state: Snapshot, error: Exception) -> Snapshot:
        """Something was lost and cannot be made good, so this problem stays until it is dismissed."""
        log.error("engine fault", exc_info=error)
        return reduce(state, seen.ProblemsSeen("engine", (fault("The engine", error),)), time.time())[0]
