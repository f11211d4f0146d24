"""Deciding when silence means `unresponsive`. One slow reply does not, nor does a sleeping laptop."""

import time
from collections.abc import Callable

from opencode_tray.core.opencode.http import ApiError
from opencode_tray.core.opencode.probe import Reading

PROBE_SECONDS = 7.0
RETRY_SECONDS = 1.0
UNRESPONSIVE_SECONDS = 10.0
# A wait that overruns by this much was spent with us suspended, and says nothing about the server.
_OVERRUN_SECONDS = 3.0


class Patience:
    """Adds up the time that a server was asked and did not answer."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._unanswered = 0.0

    @property
    def is_waiting(self) -> bool:
        return self._unanswered > 0

    @property
    def has_run_out(self) -> bool:
        return self._unanswered >= UNRESPONSIVE_SECONDS

    def ask(self, probe: Callable[[float], Reading], timeout: float) -> Reading | None:
        """After a miss, one long wait: a server that takes 6 s would miss every short one."""
        if self.is_waiting:
            left = UNRESPONSIVE_SECONDS - (0 if self.has_run_out else self._unanswered)
            timeout = max(timeout, left)
        began = self._clock()
        try:
            reading = probe(timeout)
        except ApiError:
            spent = self._clock() - began
            if 0 <= spent <= timeout + _OVERRUN_SECONDS:
                self._unanswered += spent + (RETRY_SECONDS if self.is_waiting else 0.001)
            elif not self.has_run_out:
                self._unanswered = 0.001
            return None
        self._unanswered = 0.0
        return reading
