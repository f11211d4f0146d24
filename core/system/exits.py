"""Waiting on the OS for the end of a process that is not our child. Each system has its own file."""

import sys
import time
from collections.abc import Callable
from typing import Protocol

from ..base.threads import start_thread
from ..state.endings import UNKNOWN, Ending
from ..state.model import ProcessId
from .process import is_running

OnExit = Callable[[ProcessId, Ending], None]
_POLL_SECONDS = 0.5


class Waiter(Protocol):
    def watch(self, process: ProcessId) -> None:
        """Calls back once, on a thread of its own. Raises OSError if the OS will not wait on this process."""


class Exits:
    def __init__(self, on_exit: OnExit) -> None:
        self._on_exit = on_exit
        self._waiter: Waiter | None = None

    def watch(self, process: ProcessId) -> bool:
        """False if it has gone already."""
        try:
            self._waiter = self._waiter or _native_waiter(self._on_exit)
            self._waiter.watch(process)
        except OSError:
            if not is_running(process):
                return False
            start_thread("exit poll", lambda: self._poll(process))
        return True

    def _poll(self, process: ProcessId) -> None:
        while is_running(process):
            time.sleep(_POLL_SECONDS)
        self._on_exit(process, UNKNOWN)


def _native_waiter(on_exit: OnExit) -> Waiter:
    if sys.platform == "linux":
        from .linux.exits import PidfdWaiter

        return PidfdWaiter(on_exit)
    elif sys.platform == "win32":  # noqa: RET505 (mypy reads the platforms only as one chain)
        from .windows.exits import HandleWaiter

        return HandleWaiter(on_exit)
    else:
        from .macos.exits import KqueueWaiter

        return KqueueWaiter(on_exit)
