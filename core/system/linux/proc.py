"""A process's identity, from /proc."""

import contextlib
import functools
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ...state.model import ProcessId


def read(pid: int, name: str) -> bytes:
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 2048)
    finally:
        os.close(descriptor)


def innermost_pid(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_bytes().split(b"\n"):
            if line.startswith(b"NSpid:"):
                return int(line.split()[-1])
    return pid


class Stat:
    """/proc/PID/stat. The numbers are those of proc(5)."""

    _FORKED_WITHOUT_EXEC = 0x40

    def __init__(self, pid: int) -> None:
        head, _, tail = read(pid, "stat").rpartition(b")")
        self.pid, self.name = pid, head.partition(b"(")[2].decode(errors="replace")
        self._fields_after_name = tail.split()

    def _number(self, field: int) -> int:
        return int(self._fields_after_name[field - 3])

    @property
    def process(self) -> ProcessId:
        """The PID, and the start in ticks since boot. Unlike psutil's create_time, setting the clock keeps those."""
        return ProcessId(self.pid, f"{_boot_id()}_{self._number(22)}")

    @property
    def is_zombie(self) -> bool:
        return self._fields_after_name[0] in b"ZX"

    @property
    def parent(self) -> int:
        return self._number(4)

    @property
    def has_a_terminal(self) -> bool:
        return self._number(7) != 0

    @property
    def has_run_a_program(self) -> bool:
        return not self._number(9) & self._FORKED_WITHOUT_EXEC

    @property
    def threads(self) -> int:
        return self._number(20)

    @property
    def is_thread(self) -> bool:
        return self._number(38) == -1  # it has no exit signal

    @property
    def wait_status(self) -> int:
        return self._number(52)


@functools.cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return ""


def identify(pid: int) -> ProcessId | None:
    """The identity of a running process, or None. A zombie counts only if just its first thread has ended."""
    try:
        stat = Stat(pid)
        return None if stat.is_zombie and stat.threads <= 1 else stat.process
    except (OSError, IndexError, ValueError):
        return None


class OpenFile:
    """A file that is kept open to be read every few seconds. Opening it costs ten times as much as reading it."""

    def __init__(self, path: str | Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor).atexit = False  # a thread may read it until the very end

    def read(self) -> bytes:
        if sys.platform == "win32":
            raise NotImplementedError  # for mypy
        return os.pread(self._descriptor, 16 * 1024, 0)


class Gauge:
    def __init__(self, pid: int) -> None:
        self._stat = OpenFile(f"/proc/{pid}/stat")

    def read(self) -> tuple[int, bool]:
        fields_after_name = self._stat.read().rpartition(b")")[2].split()
        return int(fields_after_name[24 - 3]) * mmap.PAGESIZE, fields_after_name[0] == b"T"


def leader_of(thread: int) -> int:
    return int(read(thread, "status").partition(b"\nTgid:")[2].split(maxsplit=1)[0])


@functools.cache
def _tgkill() -> Callable[[int, int, int], int] | None:
    with contextlib.suppress(ImportError, AttributeError):  # no ctypes, or another C library
        import ctypes

        return ctypes.CDLL(None).tgkill
    return None


def is_a_thread_of(thread: int, pids: Iterable[int]) -> bool:
    """Whether it surely is. Signal 0 sends nothing, and costs a third of a look into /proc."""
    tgkill = _tgkill()
    return tgkill is not None and any(tgkill(pid, thread, 0) == 0 for pid in pids)


def appended_files(pid: int) -> Iterator[tuple[Path, int]]:
    """Yield each file that the process appends to, with the position after its last write."""
    for link in Path(f"/proc/{pid}/fd").glob("*"):
        with contextlib.suppress(OSError):
            _, position, _, flags, *_ = read(pid, f"fdinfo/{link.name}").split()
            if int(flags, 8) & os.O_APPEND and link.is_file():
                yield link, int(position)


def name_of(stat: Stat) -> str:
    """The name of a process's executable file. A link of any name, such as `oc`, may have started it."""
    if not stat.has_run_a_program:  # until then, a child only borrows its parent's name
        return ""
    try:
        return os.readlink(f"/proc/{stat.pid}/exe").rpartition("/")[2]  # noqa: PTH115 (runs for every new process)
    except OSError:
        return stat.name
