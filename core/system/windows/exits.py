"""Windows: a handle held since discovery keeps the exit code, and keeps the PID from being reused."""

import sys

from ...base.threads import start_thread
from ...state.endings import UNKNOWN, from_windows_code
from ...state.model import ProcessId
from ..exits import OnExit
from ..process import is_running

assert sys.platform == "win32"

import _winapi  # noqa: E402

_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000


class HandleWaiter:
    def __init__(self, on_exit: OnExit) -> None:
        self._on_exit = on_exit

    def watch(self, process: ProcessId) -> None:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE | _PROCESS_QUERY_LIMITED_INFORMATION, False, process.pid)
        if not is_running(process):
            _winapi.CloseHandle(handle)
            raise ProcessLookupError
        start_thread("exit", lambda: self._wait(process, handle))

    def _wait(self, process: ProcessId, handle: int) -> None:
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        try:
            ending = from_windows_code(_winapi.GetExitCodeProcess(handle))
        except OSError:
            ending = UNKNOWN
        finally:
            _winapi.CloseHandle(handle)
        self._on_exit(process, ending)
