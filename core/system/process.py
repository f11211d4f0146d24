"""A process is its PID and its start time: both are checked before anything is done to it."""

import contextlib
import functools
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from ..state.model import ProcessId

TERM_GRACE_SECONDS = 5.0


def stat_fields(pid: int) -> list[bytes]:
    """Linux's /proc/PID/stat, indexed by the field numbers of proc(5)."""
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123
        return [b"", b"", b"", *file.read(2048).rpartition(b")")[2].split()]


@functools.cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return ""


def linux_birth(fields: list[bytes]) -> str:
    """Ticks since boot: unlike psutil's create_time, they stay put when the clock is set."""
    return f"{_boot_id()}_{int(fields[22])}"


def identify(pid: int) -> ProcessId | None:
    """None if no such process runs. A zombie does not run, unless only its first thread has ended."""
    try:
        if sys.platform == "linux":
            fields = stat_fields(pid)
            ended = fields[3] in b"ZX" and int(fields[20]) <= 1
            return None if ended else ProcessId(pid, linux_birth(fields))
        process = psutil.Process(pid)
        if sys.platform == "win32":
            # A handle that someone holds keeps an ended process's PID answering.
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0)
                return None
        elif process.status() == psutil.STATUS_ZOMBIE:
            return None
        return ProcessId(pid, f"{process.create_time():.3f}")
    except (OSError, IndexError, ValueError, psutil.Error):
        return None


def is_running(process: ProcessId | None) -> bool:
    return process is not None and identify(process.pid) == process


def handle(process: ProcessId) -> psutil.Process:
    """psutil's object, which checks the identity again before each signal."""
    found = psutil.Process(process.pid)
    if not is_running(process):
        raise psutil.NoSuchProcess(process.pid)
    return found


def ancestry(pid: int) -> list[psutil.Process]:
    """The process, then its parent, and so on."""
    try:
        process = psutil.Process(pid)
        return [process, *process.parents()]
    except psutil.Error:
        return []


def descendants_of(process: ProcessId) -> list[ProcessId]:
    try:
        children = handle(process).children(recursive=True)
    except psutil.Error:
        return []
    return [found for child in children if (found := identify(child.pid))]


def environment_of(pid: int) -> dict[str, str]:
    try:
        return psutil.Process(pid).environ()
    except (psutil.Error, OSError):
        return {}


def end(processes: Iterable[ProcessId]) -> list[ProcessId]:
    """TERM, then KILL for those that outlast the grace. Returns any that still run."""
    left = list(processes)
    for forcefully in (False, True):
        for process in left:
            with contextlib.suppress(psutil.Error):
                target = handle(process)
                if forcefully:
                    target.kill()
                else:
                    target.terminate()
                    target.resume()  # a stopped process takes its TERM only once it runs
        deadline = time.monotonic() + TERM_GRACE_SECONDS
        while (left := [process for process in left if is_running(process)]) and time.monotonic() < deadline:
            time.sleep(0.02)
    return left
