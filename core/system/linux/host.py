"""How Linux does each thing that differs between systems."""

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from ...base.checks import Check, require
from ...base.errors import TrayError
from ...base.files import change_stamp, write_atomically
from ...base.problems import Guard
from ...state.model import ProcessId
from .. import activation
from ..interface import ExitWaiter, FileChanges, Gauge, MemoryKills, OnExit, SleepInhibitor, TerminalOpener
from ..posix import shared
from ..process_table import Table
from . import confinement, desktop_entry, exits, oom, proc, terminals
from .counted_table import CountedTable

assert sys.platform == "linux"

# On an old kernel the zombie is the monitor's only source for the exit status.
_ZOMBIE_KEPT_SECONDS = 1
_M_TOP_PAD, _M_ARENA_MAX = -2, -8  # <malloc.h>


class LinuxHost(shared.PosixHost):
    name = "linux"
    shows_write_positions = True

    def keep_our_memory_small(self) -> None:
        """Limit glibc to one heap. It would make up to eight for each core, and none can reuse what another frees."""
        with contextlib.suppress(ImportError, AttributeError):  # no ctypes, or another C library
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
            # It also stops glibc from raising its thresholds after an icon is drawn, and keeping big blocks for good.
            ctypes.CDLL(None).mallopt(_M_TOP_PAD, 0)

    def identify(self, pid: int) -> ProcessId | None:
        return proc.identify(pid)

    def tty_of(self, process: psutil.Process) -> str:
        with contextlib.suppress(OSError, IndexError):
            if proc.Stat(process.pid).has_a_terminal:  # or psutil would look through every terminal device
                return super().tty_of(process)
        return ""

    def limits_on(self, pid: int) -> Iterable[str]:
        return confinement.limits_on(pid)

    def own_sandbox(self) -> str:
        return confinement.own_sandbox()

    def process_table(self) -> Table:
        with contextlib.suppress(OSError, ValueError):
            if (table := CountedTable()).has_real_pid_counter():
                return table
        return super().process_table()

    def file_changes(self) -> FileChanges:
        with contextlib.suppress(OSError, ImportError):  # the user's limit has been reached, or there is no ctypes
            from .inotify import Inotify

            return Inotify()
        return super().file_changes()

    def gauge(self, pid: int) -> Gauge:
        return proc.Gauge(pid).read

    def exit_waiter(self, on_exit: OnExit, guard: Guard) -> ExitWaiter:
        return exits.PidfdWaiter(on_exit, guard)

    def memory_kills(self, pid: int) -> MemoryKills:
        return oom.OomEvidence(oom.counter_for(pid))

    def login_began(self) -> float:
        """Count the time of the display's socket too. It is made at login, and may be the only record of that."""
        wayland = Path(os.environ.get("XDG_RUNTIME_DIR", "/"), os.environ.get("WAYLAND_DISPLAY", "no-display"))
        x11 = Path("/tmp/.X11-unix", "X" + os.environ.get("DISPLAY", "").removeprefix(":").partition(".")[0])
        made = next(filter(None, map(change_stamp, (wayland, x11))), (0,))[0] / 1e9
        return max(super().login_began(), made)

    def running_program(self, pid: int) -> Path:
        return Path(f"/proc/{pid}/exe")

    def own_pid_of(self, pid: int) -> int:
        return proc.innermost_pid(pid)

    def root_of(self, pid: int) -> Path:
        return Path(f"/proc/{pid}/root")

    def appended_files(self, pid: int) -> Iterable[Path]:
        return [path for path, _ in proc.appended_files(pid)]

    def write_position(self, pid: int, path: Path) -> int | None:
        return next((position for each, position in proc.appended_files(pid) if position and each.samefile(path)), None)

    def _reap(self, child: "subprocess.Popen[bytes]") -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        time.sleep(_ZOMBIE_KEPT_SECONDS)
        child.wait()

    def peer_pid(self, connection: socket.socket) -> int:
        pid, _user, _group = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return int(pid)

    def sleep_inhibitor(self) -> SleepInhibitor:
        from .inhibitor import BusInhibitor

        return BusInhibitor()

    def battery_percent(self) -> float | None:
        from . import battery

        return battery.percent_left()

    def open(self, target: str) -> None:
        if not (opener := shutil.which("xdg-open")):
            raise TrayError(f"xdg-open was not found. Install xdg-utils, or open {target} yourself.")
        self.start([opener, target], None, {**self.users_environment(), **activation.take()}, orphan=True)

    def terminal_opener(self, name: str) -> TerminalOpener | None:
        return terminals.opener(self, name)

    def usual_terminals(self) -> Iterable[str]:
        return terminals.usual_names()

    def terminal_name_of(self, pid: int) -> str | None:
        return terminals.name_above(pid)

    def starts_at_login(self) -> bool:
        return desktop_entry.is_enabled(desktop_entry.autostart_path())

    def set_start_at_login(self, on: bool) -> None:
        if on:
            write_atomically(desktop_entry.autostart_path(), desktop_entry.compose(self.own_command()))
        else:
            desktop_entry.autostart_path().unlink(missing_ok=True)

    def checks(self) -> Iterable[Check]:
        yield Check("Exit causes", _source_of_exit_causes)


def _source_of_exit_causes() -> str:
    if exits.pidfd_keeps_status():
        return "from the pidfd"
    remedy = "This kernel hides how a process ended once its parent knows, so some are Unknown. Use 6.15 or later."
    return require(exits.open_connector(), "from the process connector", remedy)
