"""Linux: a pidfd says when, and one of three sources says how.

The zombie has the status until its parent reaps it. After that, kernel 6.15 and later keep it on
the pidfd, and most earlier ones since 6.6 have sent it through the process connector.
"""

import contextlib
import fcntl
import os
import select
import socket
import struct
import sys
import time
from collections.abc import Iterator

from ...base.threads import start_thread
from ...state.endings import UNKNOWN, Ending, from_wait_status
from ...state.model import ProcessId
from ..exits import OnExit
from ..process import is_running, linux_birth, stat_fields

assert sys.platform == "linux"

_SYS_PIDFD_OPEN = 434
# <linux/pidfd.h>
_PIDFD_GET_INFO = 0xC040FF0B
_PIDFD_INFO_EXIT = 8
# <linux/connector.h> and <linux/cn_proc.h>
_NETLINK_CONNECTOR = 11
_PROC_EVENT_EXIT = 0x80000000
_EXIT_EVENT = struct.Struct("=I32xI12xIII")  # length, what happened, thread, process, status
# The status reaches the other two sources a moment after the zombie has gone.
_LATE_STATUS_SECONDS = 0.1


def open_pidfd(pid: int) -> int:
    if hasattr(os, "pidfd_open"):
        return os.pidfd_open(pid)
    # A Python built to run on old systems, such as conda's, lacks the function whatever the kernel.
    import ctypes

    pidfd: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0)))
    if pidfd < 0:
        raise OSError(ctypes.get_errno(), "pidfd_open failed")
    return pidfd


def zombie_status(process: ProcessId) -> int | None:
    with contextlib.suppress(OSError, IndexError):
        fields = stat_fields(process.pid)
        if fields[3] == b"Z" and linux_birth(fields) == process.birth:
            return int(fields[52])
    return None


def reaped_status(pidfd: int) -> int | None:
    info = bytearray(struct.pack("=Q56x", _PIDFD_INFO_EXIT))
    with contextlib.suppress(OSError):
        fcntl.ioctl(pidfd, _PIDFD_GET_INFO, info)
        answered, status = struct.unpack("=Q52xi", info)
        if answered & _PIDFD_INFO_EXIT:
            return int(status)
    return None


def connector_exits(datagram: bytes) -> Iterator[tuple[int, int]]:
    """(PID, status) of each process that ended. Its other threads report too, and may say 0."""
    offset = 0
    while offset + _EXIT_EVENT.size <= len(datagram):
        length, what, thread, process, status = _EXIT_EVENT.unpack_from(datagram, offset)
        if what == _PROC_EVENT_EXIT and thread == process:
            yield process, status
        offset += max(_EXIT_EVENT.size, (length + 3) & ~3)


def pidfd_keeps_status() -> bool:
    """Found by trying it: vendors' kernels do not keep to version numbers."""
    with contextlib.suppress(OSError):
        child = os.posix_spawn("/bin/sh", ["sh", "-c", ""], {})
        try:
            pidfd = open_pidfd(child)
        finally:
            os.waitpid(child, 0)
        with os.fdopen(pidfd, "rb"):
            return reaped_status(pidfd) is not None
    return False


def open_connector() -> socket.socket | None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
        kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
        connector = on_failure.enter_context(socket.socket(socket.AF_NETLINK, kind, _NETLINK_CONNECTOR))
        connector.bind((0, 1))
        listen = struct.pack("=IIIIHHII", 1, 1, 0, 0, 8, 0, 1, _PROC_EVENT_EXIT)
        connector.send(struct.pack("=IHHII", 16 + len(listen), 3, 0, 0, 0) + listen)
        on_failure.pop_all()
        return connector
    return None


class PidfdWaiter:
    def __init__(self, on_exit: OnExit) -> None:
        self._on_exit = on_exit
        self._watched: dict[int, ProcessId] = {}
        self._reported: dict[int, int | None] = {}  # by PID, for the watched ones
        self._poller = select.epoll()
        # Only as a last resort: the connector wakes us for every exit on the machine.
        self._connector = None if pidfd_keeps_status() else open_connector()
        if self._connector:
            self._poller.register(self._connector, select.EPOLLIN)
        start_thread("exits", self._run)

    def watch(self, process: ProcessId) -> None:
        pidfd = open_pidfd(process.pid)
        if not is_running(process) and zombie_status(process) is None:
            os.close(pidfd)  # the PID may already be another's
            raise ProcessLookupError
        self._watched[pidfd] = process
        self._reported[process.pid] = None
        self._poller.register(pidfd, select.EPOLLIN)

    def _run(self) -> None:
        while True:
            ready = [descriptor for descriptor, _ in self._poller.poll() if descriptor in self._watched]
            # Zombies first, all of them, since a parent may reap at any moment.
            statuses = {pidfd: zombie_status(self._watched[pidfd]) for pidfd in ready}
            self._drain_connector()
            deadline = time.monotonic() + _LATE_STATUS_SECONDS
            for pidfd, status in statuses.items():
                process = self._watched.pop(pidfd)
                ending = from_wait_status(status) if status is not None else self._late(pidfd, process, deadline)
                self._reported.pop(process.pid, None)
                self._poller.unregister(pidfd)
                os.close(pidfd)
                self._on_exit(process, ending)

    def _late(self, pidfd: int, process: ProcessId, deadline: float) -> Ending:
        while True:
            for status in (reaped_status(pidfd), self._reported.get(process.pid)):
                if status is not None:
                    return from_wait_status(status)
            if time.monotonic() > deadline:
                return UNKNOWN
            time.sleep(0.001)
            self._drain_connector()

    def _drain_connector(self) -> None:
        with contextlib.suppress(OSError):  # empty, or it overflowed
            while self._connector:
                for pid, status in connector_exits(self._connector.recv(4096)):
                    if pid in self._reported:
                        self._reported[pid] = status
