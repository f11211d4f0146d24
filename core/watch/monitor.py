"""Finding instances, giving each a watcher, and reporting how each ends."""

import contextlib
import threading

import psutil
from msgspec.structs import replace

from ..base import markers
from ..base.problems import Guard
from ..base.settings import OpenCode
from ..opencode.v1 import plugin
from ..state import observations as seen
from ..state.endings import Ending
from ..state.model import ProcessId
from ..system import sockets, stops
from ..system.exits import Exits
from ..system.process_table import Row, best_table
from . import recognise
from .dossier import Dossier
from .engine import Engine
from .lineage import Lineage
from .local import LocalWatcher
from .remote import RemoteWatcher
from .terminal_logs import TerminalLogs

_SPARE_DOSSIERS = 100


class Monitor:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._table = best_table()
        self._exits = Exits(self._exited)
        self._exit_guard = Guard("Reporting an exit", engine.report)
        self._lineage = Lineage()
        self._terminals = TerminalLogs(engine)
        self._local: dict[str, LocalWatcher] = {}
        self._remote: dict[tuple[str, bool], RemoteWatcher] = {}
        self._awaited: set[ProcessId] = set()
        self._dossiers: dict[str, Dossier] = {}
        self._settings: OpenCode | None = None
        self._has_scanned = False
        self._lock = threading.RLock()
        self._announcing = threading.Lock()

    def dossier(self, key: str) -> Dossier | None:
        remotes = (watcher.dossier for watcher in list(self._remote.values()))
        return self._dossiers.get(key) or next((each for each in remotes if each.instance.key == key), None)

    @property
    def has_tried_every_address(self) -> bool:
        return all(watcher.has_looked for watcher in list(self._remote.values()))

    def scan(self) -> None:
        """From any thread: after starting a process, call it so that even an instant exit is explained."""
        with self._lock:
            settings = self._engine.snapshot.settings.opencode
            if settings is not self._settings:
                self._apply(settings)
            if not settings.enabled:
                return
            try:
                if rows := self._table.look():
                    self._take_in(rows)
            except Exception:
                self._table.forget()  # what was read but not taken in must be read again
                raise
            self._has_scanned = True
            self._terminals.poll()

    def stop(self) -> None:
        with self._lock:
            self._apply(OpenCode(enabled=False))

    def _apply(self, settings: OpenCode) -> None:
        self._settings = settings
        addresses = {(url, True) for url in settings.urls}
        named_ports = {url.rpartition(":")[2] for url in settings.urls if "localhost" in url or "127.0.0.1" in url}
        if settings.health_port and str(settings.health_port) not in named_ports:
            addresses.add((f"http://127.0.0.1:{settings.health_port}", False))
        if not settings.enabled:
            addresses, self._has_scanned = set(), False
            self._table.forget()
            while self._local:
                key, watcher = self._local.popitem()
                watcher.stop()
                self._engine.post(seen.Forgotten(key))
        for address in set(self._remote) - addresses:
            self._remote.pop(address).stop()
        for address in addresses - set(self._remote):
            self._remote[address] = RemoteWatcher(*address, self._engine, self._is_local)
            self._remote[address].start()

    def _is_local(self, port: int) -> bool:
        self.scan()
        processes = [watcher.dossier.instance.process for watcher in list(self._local.values())]
        return any(port in sockets.listeners(process) for process in processes if process)

    def _take_in(self, rows: list[Row]) -> None:
        for row in sorted(filter(recognise.is_likely, rows), key=lambda row: row.process.pid):
            if row.process.key not in self._local:
                with contextlib.suppress(psutil.Error, FileNotFoundError, ProcessLookupError):
                    if (dossier := recognise.recognise(row)) and not self._is_second_desktop(dossier):
                        self._add(row.process, dossier)
        self._lineage.note(rows)

    def _is_second_desktop(self, new: Dossier) -> bool:
        """A second launch only passes its arguments to the first, and quits."""
        known = (watcher.dossier for watcher in list(self._local.values()))
        return new.instance.kind == "desktop" and any(
            each.origin and new.origin and each.origin.program == new.origin.program for each in known
        )

    def _add(self, process: ProcessId, dossier: Dossier) -> None:
        watcher = LocalWatcher(process, dossier, self._engine, self._terminals)
        self._forget_old_dossiers()
        # Wait on it before anyone hears of it, so that whatever is listed has its exit explained.
        with self._announcing:
            if process not in self._awaited and not self._exits.watch(process):
                return
            self._awaited.add(process)
            self._dossiers[process.key], self._local[process.key] = dossier, watcher
            is_news = self._has_scanned and markers.WOKEN not in dossier.environment
            self._engine.post(seen.Found(dossier.instance, announce=is_news))
        self._lineage.add_root(process, dossier)
        watcher.start()

    def _forget_old_dossiers(self) -> None:
        remembered = {ended.instance.key for ended in self._engine.snapshot.ended}
        spare = [key for key in self._dossiers if key not in self._local and key not in remembered]
        for key in spare[:-_SPARE_DOSSIERS]:  # the snapshot may not have the latest exits yet
            del self._dossiers[key]

    def _exited(self, process: ProcessId, ending: Ending) -> None:
        with self._announcing:
            self._awaited.discard(process)
            watcher = self._local.pop(process.key, None)
        if watcher:
            intent = None
            with self._exit_guard:
                intent = stops.recorded(process)
                if ending.signal == "SIGKILL" and watcher.oom and watcher.oom.has_risen():
                    ending = replace(ending, oom=True)
            samples = watcher.dossier.memory
            self._engine.post(seen.Exited(process.key, ending, intent, samples[-1][1] if samples else None))
            watcher.stop()
            with contextlib.suppress(OSError):
                plugin.forget_bridge(process.pid)
