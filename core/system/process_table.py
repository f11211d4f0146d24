"""The process table, read incrementally: each look returns only what may have changed."""

import contextlib
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator

import psutil
from msgspec import Struct

from ..state.model import ProcessId
from .process import identify, linux_birth

# A process keeps its PID when it becomes another program, which a shell or `env` soon does.
_YOUNG_SECONDS = 3.0


class Row(Struct, frozen=True):
    process: ProcessId
    parent: int
    name: str


class Table(ABC):
    sweep_seconds: float

    def __init__(self) -> None:
        self._young: dict[int, float] = {}
        self._next_sweep = 0.0

    def forget(self) -> None:
        """Makes the next look read everything."""
        self._next_sweep = 0.0

    def look(self) -> list[Row]:
        now = time.monotonic()
        new = self._new_pids()
        if new is None or now >= self._next_sweep:
            self._next_sweep = now + self.sweep_seconds
            self._young = {**dict.fromkeys(psutil.pids(), now + (_YOUNG_SECONDS if new is None else 0)), **self._young}
        self._young.update(dict.fromkeys(new or (), now + _YOUNG_SECONDS))
        rows = list(self._read(self._young))
        self._young = {row.process.pid: end for row in rows if (end := self._young.get(row.process.pid, 0)) > now}
        return rows

    @abstractmethod
    def _new_pids(self) -> Iterable[int] | None:
        """None if that is not known, and everything must be read."""

    @abstractmethod
    def _read(self, pids: Collection[int]) -> Iterator[Row]: ...


class ListedTable(Table):
    """Compares one listing with the last."""

    sweep_seconds = 30

    def __init__(self) -> None:
        super().__init__()
        self._listed: set[int] = set()

    def _new_pids(self) -> Iterable[int] | None:
        earlier, self._listed = self._listed, set(psutil.pids())
        return self._listed - earlier if earlier else None

    def _read(self, pids: Collection[int]) -> Iterator[Row]:
        # On Windows each ppid() would list all processes again.
        parents = psutil._ppid_map() if psutil.WINDOWS and pids else {}  # type: ignore[attr-defined]
        for pid in pids:
            with contextlib.suppress(psutil.Error, OSError):
                if identity := identify(pid):
                    process = psutil.Process(pid)
                    yield Row(identity, parents[pid] if pid in parents else process.ppid(), process.name())


class CountedTable(Table):
    """Linux hands out PIDs in order and shows the newest, so an idle look reads one small file."""

    sweep_seconds = 900
    _LONGEST_RUN = 5000
    _FORKED_WITHOUT_EXEC = 0x40

    def __init__(self) -> None:
        super().__init__()
        self._counter = os.open("/proc/loadavg", os.O_RDONLY)
        self._newest = 0

    def newest(self) -> int:
        os.lseek(self._counter, 0, os.SEEK_SET)
        return int(os.read(self._counter, 128).split()[-1])

    def _new_pids(self) -> Iterable[int] | None:
        earlier, self._newest = self._newest, self.newest()
        in_order = earlier and 0 <= self._newest - earlier <= self._LONGEST_RUN
        return range(earlier + 1, self._newest + 1) if in_order else None

    def _read(self, pids: Collection[int]) -> Iterator[Row]:
        # An old process that becomes OpenCode gives itself away by the threads that it starts.
        pending, queued = list(pids), set(pids)
        for pid in pending:
            try:
                head, _, tail = _read_proc(pid, "stat").rpartition(b")")
                fields = [b"", b"", b"", *tail.split()]
                if fields[38] == b"-1":  # no exit signal: a thread
                    leader = int(_read_proc(pid, "status").partition(b"\nTgid:")[2].split(maxsplit=1)[0])
                    if leader not in queued:
                        queued.add(leader)
                        pending.append(leader)
                    continue
                # Until it runs a program of its own, a child only borrows its parent's name.
                name = b"" if int(fields[9]) & self._FORKED_WITHOUT_EXEC else head.partition(b"(")[2]
                if fields[3] not in b"ZX":
                    yield Row(ProcessId(pid, linux_birth(fields)), int(fields[4]), name.decode(errors="replace"))
            except (FileNotFoundError, ProcessLookupError, PermissionError, IndexError):
                continue


def _read_proc(pid: int, name: str) -> bytes:
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 1024)
    finally:
        os.close(descriptor)


def best_table() -> Table:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):
            table = CountedTable()
            # Some sandboxes and containers show a made-up counter. A real one has just counted this thread.
            thread = threading.Thread(target=int)
            thread.start()
            if 0 <= table.newest() - (thread.native_id or 0) < 100:
                return table
    return ListedTable()
