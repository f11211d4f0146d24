"""Putting off the reading of turns that have only taken another step, since each reading has a price."""

import math
import time

# A step ends with a dozen events, and is read once after them. Steps that follow each other are read together.
_AFTER_A_STEP_SECONDS, _BETWEEN_READINGS_SECONDS = 1.0, 4.0


class UnreadSteps:
    """The sessions of one instance that have such a step. One thread may add while another takes."""

    def __init__(self) -> None:
        self.due = math.inf
        self._sessions: set[str] = set()
        self._taken = 0.0

    def __bool__(self) -> bool:
        return bool(self._sessions)

    def add(self, session: str) -> bool:
        """Note a session, and return whether that has set `due`."""
        self._sessions.add(session)
        if is_the_first := self.due == math.inf:
            self.due = max(time.time() + _AFTER_A_STEP_SECONDS, self._taken + _BETWEEN_READINGS_SECONDS)
        return is_the_first

    def are_due(self) -> bool:
        """They also are if the clock has been set back."""
        return self.due < math.inf and not 0 < self.due - time.time() <= _BETWEEN_READINGS_SECONDS

    def take(self) -> set[str]:
        if self.due < math.inf:
            self.due, self._taken = math.inf, time.time()
        return {self._sessions.pop() for _ in range(len(self._sessions))}
