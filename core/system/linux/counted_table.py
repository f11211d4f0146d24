"""A process table that finds new processes from the kernel's PID counter."""

from collections.abc import Callable, Collection, Iterable, Iterator

from ...base.threads import start_thread
from ..process_table import Row, Table
from . import proc


class CountedTable(Table):
    """Reads only the PIDs up to the newest. Linux hands them out in order, so an idle look reads one small file."""

    sweep_seconds = 900
    _FEW, _LONGEST_RUN = 8, 5000

    def __init__(self) -> None:
        super().__init__()
        self._counter = proc.OpenFile("/proc/loadavg")
        self._newest = 0

    def newest(self) -> int:
        return int(self._counter.read().split()[-1])

    def quick_check(self, known: Collection[int] = ()) -> Callable[[], bool] | None:
        seen = self._newest

        def nothing_is_new() -> bool:
            nonlocal seen
            if (newest := self.newest()) == seen:
                return True
            new, seen = range(seen + 1, newest + 1), newest
            # An idle OpenCode starts a thread every ten seconds or so.
            return 0 < len(new) <= self._FEW and all(proc.is_a_thread_of(pid, known) for pid in new)

        return None if self._young or not self._next_sweep else nothing_is_new

    def _new_pids(self) -> Iterable[int] | None:
        earlier, self._newest = self._newest, self.newest()
        in_order = earlier and 0 <= self._newest - earlier <= self._LONGEST_RUN
        return range(earlier + 1, self._newest + 1) if in_order else None

    def has_real_pid_counter(self) -> bool:
        """Whether the PID counter is real, tested with a new thread. Some sandboxes and containers make one up."""
        just_started = start_thread("counted", lambda: None)
        return 0 <= self.newest() - (just_started.native_id or 0) < 100

    def _read(self, pids: Collection[int]) -> Iterator[Row]:
        # An old process that becomes OpenCode gives itself away by the threads that it starts.
        pending, queued = list(pids), set(pids)
        for pid in pending:
            try:
                stat = proc.Stat(pid)
                if stat.is_thread:
                    if (leader := proc.leader_of(pid)) not in queued:
                        queued.add(leader)
                        pending.append(leader)
                elif not stat.is_zombie:
                    yield Row(stat.process, stat.parent, proc.name_of(stat))
            except (FileNotFoundError, ProcessLookupError, PermissionError, IndexError):
                continue
