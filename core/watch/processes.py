"""Finding this user's OpenCode processes, and giving each a watcher until it ends."""

import contextlib
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future

import psutil

from ..base import markers
from ..base.problems import Guard
from ..base.threads import start_thread
from ..opencode.v1 import plugin
from ..state.messages import observations
from ..state.model import Instance, ProcessId
from ..state.model.endings import Ending
from ..state.model.internals import Origin
from ..system import terminal_choice
from ..system.host import host
from ..system.process import handle
from ..system.process_table import Row
from . import ends, recognise
from .databases import Databases
from .engine import Engine
from .exit_reporter import ExitReporter
from .lineage import Lineage
from .local import LocalWatcher
from .local_desktop import DesktopWatcher, server_of
from .local_portless import PortlessWatcher
from .local_server import ServerWatcher
from .logs import Logs

_DESKTOP_SECONDS = 6  # how long after its server a Desktop that is quitting may end


class Processes:
    """Keeps a watcher for each OpenCode process. One thread at a time may `scan` or `stop`; exits come on another."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._table = host.process_table()
        self._exit_reporter = ExitReporter(engine)
        self._ends = ends.Ends(Guard("Waiting for exits", engine.report))
        self._lineage = Lineage(engine)
        self.logs, self.databases = Logs(engine), Databases(engine)
        self._has_scanned = False
        self._lock = threading.Lock()  # for the watchers
        self._watchers: dict[ProcessId, LocalWatcher] = {}

    def scan(self, with_their_files: bool = True) -> None:
        try:
            if rows := self._table.look():
                self._take_in(rows)
        except Exception:
            self._table.forget()  # what was read but not taken in must be read again
            raise
        self._has_scanned = True
        if with_their_files:
            self.logs.poll()
            self.databases.poll()

    def needs_polling(self) -> bool:
        """Whether the logs or the databases may have news that no change of a file tells of."""
        return self.logs.needs_polling() or self.databases.needs_polling()

    def quick_check(self) -> Callable[[], bool] | None:
        with self._lock:
            watched = {each.pid for each in self._watchers}
        return None if self.needs_polling() else self._table.quick_check(watched)

    def have_caught_up(self) -> bool:
        with self._lock:
            watchers = list(self._watchers.values())
        self.databases.poll()
        return self.databases.have_caught_up() and all(each.sessions.has_caught_up() for each in watchers)

    def stop(self) -> None:
        """Stop watching every process, until the next scan."""
        self._table.forget()
        self._has_scanned, self._lineage = False, Lineage(self._engine)
        with self._lock:
            watchers, self._watchers = self._watchers, {}
        for process, watcher in watchers.items():
            watcher.stop()
            self._engine.post(observations.Forgotten(process.key))

    def _take_in(self, rows: list[Row]) -> None:
        for row in sorted(
            filter(recognise.is_likely, self._with_their_desktops(rows)), key=lambda row: row.process.pid
        ):
            with self._lock:
                if row.process in self._watchers:
                    continue
            # psutil 7 raises SystemError on macOS for a process that ends while its arguments are read.
            with contextlib.suppress(psutil.Error, FileNotFoundError, ProcessLookupError, SystemError):
                if (found := recognise.recognise(row)) and not self._is_a_desktop_of_no_use(*found):
                    self._add(row.process, *found)
        self._lineage.note(rows)

    def _with_their_desktops(self, rows: list[Row]) -> list[Row]:
        """Add each Desktop that has lost its server, if it has a new child."""
        lost = (each.instance.process for each in self._engine.snapshot.ended if each.instance.kind == "desktop_server")
        return [
            *rows,
            *(Row(each, 0, "OpenCode") for each in lost if each and each.pid in (row.parent for row in rows)),
        ]

    def _is_a_desktop_of_no_use(self, instance: Instance, origin: Origin) -> bool:
        """Whether it has lost its server, or is a second launch, which only passes its arguments on and quits."""
        if instance.kind != "desktop" or not instance.process:
            return False
        with self._lock:
            running = [each.origin.program for each in self._watchers.values()]
        has_lost_it = any(each.instance.key == instance.key for each in self._engine.settled().ended)
        return origin.program in running or (has_lost_it and not server_of(instance.process))

    def _add(self, process: ProcessId, instance: Instance, origin: Origin) -> None:
        # Wait on it before anyone hears of it, so that whatever is listed has its exit explained.
        if not (end := self._ends.of(process)):
            return
        is_hosted = instance.supervisor in ("parent", "desktop")
        parent = host.identify(handle(process).ppid()) if is_hosted else None
        parents_end = self._ends.of(parent)
        watcher = self._watcher_for(process, instance, origin, end)
        if instance.supervisor == "service":
            self._exit_reporter.wait_for_the_last_service()
        with self._lock:
            self._watchers[process] = watcher
            is_news = markers.WOKEN not in origin.environment
            self._engine.post(observations.Found(instance, is_news, origin, existing=not self._has_scanned))
        exited = functools.partial(observations.Exited, process.key, parent=parent.key if parent else None)
        end.add_done_callback(lambda done: self._exited(process, exited(done.result()), parents_end))
        if instance.kind == "tui" and markers.LAUNCH not in origin.environment:
            terminal_choice.note_the_terminal_of(process.pid)
        self._lineage.add_root(process)
        watcher.start()

    def _watcher_for(self, process: ProcessId, instance: Instance, origin: Origin, end: Future[Ending]) -> LocalWatcher:
        common = process, instance, origin, self._engine, self.logs, self.databases
        if instance.kind == "desktop":
            return DesktopWatcher(*common, on_server=lambda server: self._watch_desktops_server(process, end, server))
        return (PortlessWatcher if instance.health == "no_api" else ServerWatcher)(*common)

    def _watch_desktops_server(self, desktop: ProcessId, desktops_end: Future[Ending], server: ProcessId) -> None:
        """Desktop 1.x only logs the death of its server. So that counts as its own, unless it is quitting."""

        def judge(ending: Ending) -> None:
            with contextlib.suppress(OSError):
                plugin.forget_bridge(server.pid)
            if not ends.within(_DESKTOP_SECONDS, desktops_end) and not server_of(desktop):
                self._exited(desktop, observations.Exited(desktop.key, ending, of_its_server=True))

        if end := self._ends.of(server):
            end.add_done_callback(lambda done: start_thread("exit", lambda: judge(done.result())))

    def _exited(
        self, process: ProcessId, exited: observations.Exited, parents_end: Future[Ending] | None = None
    ) -> None:
        with self._lock:
            watcher = self._watchers.pop(process, None)
        if watcher:
            self._exit_reporter.report(process, watcher, exited, parents_end)
