"""How macOS does each thing that differs between systems."""

import contextlib
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from ...base.files import write_atomically
from ...base.problems import Guard
from ...state.model import ProcessId
from .. import programs
from ..interface import ExitWaiter, OnExit
from ..posix import shared
from . import applescript, bundles, exits, launch_agent

assert sys.platform == "darwin"

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # <sys/un.h>


class MacHost(shared.PosixHost):
    name = "macos"
    text_editor = ("/usr/bin/open", "-t")
    how_to_get_tk = "Run `brew install python-tk`."

    def identify(self, pid: int) -> ProcessId | None:
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(pid)
            if process.status() != psutil.STATUS_ZOMBIE:
                return ProcessId(pid, f"{process.create_time():.3f}")
        return None

    def exit_waiter(self, on_exit: OnExit, guard: Guard) -> ExitWaiter:
        return exits.KqueueWaiter(on_exit, guard, self.is_running)

    def needs_login_path(self, program: Path) -> bool:
        """An application gets only the system's folders."""
        return True

    def peer_pid(self, connection: socket.socket) -> int:
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)

    def open(self, target: str) -> None:
        self.start(["/usr/bin/open", target])

    def open_terminal(self, command: Sequence[str]) -> None:
        applescript.open_terminal(command)

    def raise_window(self, pid: int) -> bool:
        bundle = bundles.bundle_of(bundles.programs_above(pid))
        return bool(bundle) and programs.run(["/usr/bin/open", bundle]).returncode == 0

    def starts_at_login(self) -> bool:
        return launch_agent.path().exists()

    def set_start_at_login(self, on: bool) -> None:
        if on:
            write_atomically(launch_agent.path(), launch_agent.compose(self.own_command()))
        else:
            launch_agent.path().unlink(missing_ok=True)
