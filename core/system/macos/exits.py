"""macOS: kqueue gives the wait status of any process that we would be allowed to kill."""

import select
import sys

from ...base.threads import start_thread
from ...state.endings import UNKNOWN, from_wait_status
from ...state.model import ProcessId
from ..exits import OnExit
from ..process import is_running

assert sys.platform == "darwin"

_NOTE_EXITSTATUS = 0x04000000  # <sys/event.h>; Python's select has no name for it
_WAIT_STATUS_BITS = 0xFFFF  # those above say why the kernel ended it


class KqueueWaiter:
    def __init__(self, on_exit: OnExit) -> None:
        self._on_exit = on_exit
        self._queue = select.kqueue()
        self._watched: dict[int, ProcessId] = {}
        start_thread("exits", self._run)

    def watch(self, process: ProcessId) -> None:
        self._watched[process.pid] = process
        flags, notes = select.KQ_EV_ADD | select.KQ_EV_ONESHOT, select.KQ_NOTE_EXIT | _NOTE_EXITSTATUS
        try:
            if not is_running(process):
                raise ProcessLookupError
            self._queue.control([select.kevent(process.pid, select.KQ_FILTER_PROC, flags, notes)], 0)
        except OSError:
            del self._watched[process.pid]
            raise

    def _run(self) -> None:
        while True:
            for event in self._queue.control(None, 16):
                if process := self._watched.pop(event.ident, None):
                    has_status = event.fflags & _NOTE_EXITSTATUS
                    self._on_exit(process, from_wait_status(event.data & _WAIT_STATUS_BITS) if has_status else UNKNOWN)
