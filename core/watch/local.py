"""Watching a process of this user: its memory, its port and its health."""

import contextlib
import sys
import time
from collections.abc import Iterable

import psutil

from ..base import markers
from ..opencode import binary, credentials, logfile
from ..opencode.http import ApiError, Endpoint
from ..opencode.probe import Reading
from ..opencode.unanswered import PROBE_SECONDS
from ..opencode.v1 import plugin
from ..opencode.v1.api import V1
from ..state import observations as seen
from ..state.model import ProcessId
from ..system import programs, sockets
from ..system.linux import oom
from .dossier import Dossier
from .engine import Engine
from .terminal_logs import TerminalLogs
from .watcher import Watcher

_STARTUP_SECONDS = 30
_STARTUP_PAUSE = 0.25
_NO_PORT_PAUSE = 25  # looking for a port is costly
# A request that arrives while it starts may never be answered.
_STARTUP_TIMEOUT = 1.0
_MEMORY_STEP = 0.03
_RUN_LOOKUPS = 5


class LocalWatcher(Watcher):
    def __init__(self, process: ProcessId, dossier: Dossier, engine: Engine, terminals: TerminalLogs) -> None:
        super().__init__(dossier, engine)
        self._process, self._terminals = process, terminals
        self._handle = psutil.Process(process.pid)
        self.oom = oom.OomEvidence(oom.counter_for(process.pid)) if sys.platform == "linux" else None
        self._listeners: dict[int, str] = {}
        self._endpoint: Endpoint | None = None
        self._bridge: plugin.Bridge | None = None
        self._reported_size = self._run_lookups = 0
        self._version: str | None = None
        age = max(0.0, time.time() - dossier.instance.started)
        self._settled_at = time.monotonic() + _STARTUP_SECONDS - age

    def stop(self) -> None:
        super().stop()
        self._terminals.release(self._key)

    def _round(self) -> float:
        self._measure()
        is_young = time.monotonic() < self._settled_at
        if self.dossier.instance.health != "no_api":
            return self._check_server(is_young)
        self._watch_without_a_port()
        return 1.0 if is_young else PROBE_SECONDS

    def _measure(self) -> None:
        with contextlib.suppress(psutil.Error):
            if size := self._handle.memory_info().rss:  # a zombie has none
                self.dossier.note_memory(time.time(), size)
                limit = self._engine.snapshot.settings.recovery.memory_warning_mb * 2**20
                known = self._engine.snapshot.instances.get(self._key, self.dossier.instance)
                crossed = (0 < limit <= size) != known.memory_high
                if crossed or abs(size - self._reported_size) > _MEMORY_STEP * size:
                    self._reported_size = size
                    self._engine.post(seen.Measured(self._key, size))
        if self.oom:
            self.oom.sample()
        if token := self.dossier.environment.get(markers.LAUNCH):
            programs.trim_output(token)

    def _check_server(self, is_young: bool) -> float:
        if self._endpoint:
            reading = self._check(self._endpoint)
        elif is_young:
            with contextlib.suppress(ApiError):
                return self._connected(self._find_endpoint(_STARTUP_TIMEOUT))
            return _STARTUP_PAUSE
        elif not (self._listeners or self._listening()):
            self._report(seen.Probed(self._key, "no_api", version=self._file_version()))
            self._engine.post(seen.SightChanged(self._key, "hidden"))
            return _NO_PORT_PAUSE
        else:
            reading = self._unanswered.ask(self._find_endpoint, self._health_timeout)
        return self._connected(reading) if reading else self._went_unanswered()

    def _connected(self, reading: Reading) -> float:
        assert self._endpoint
        endpoint, port = self._endpoint, int(self._endpoint.url.rpartition(":")[2])
        if not self.dossier.log_run and self._run_lookups < _RUN_LOOKUPS:
            self._run_lookups += 1  # it may not have written a line yet
            path = logfile.path_for(self.dossier.environment)
            self.dossier.log_run = logfile.run_of_process(self._process.pid, path) or self.dossier.log_run
        if reading.locked:
            reading = Reading(reading.line, self._file_version(), locked=True)
            if self._endpoints(endpoint.url)[0] != endpoint:
                self._endpoint = None  # 2.x writes service.json only after it begins to listen
        pause = self._answered(endpoint, reading, port)
        is_unsettled = reading.locked or (
            psutil.LINUX and not self.dossier.log_run and self._run_lookups < _RUN_LOOKUPS
        )
        return 1.0 if is_unsettled and time.monotonic() < self._settled_at else pause

    def _listening(self) -> dict[int, str]:
        bridge = plugin.bridge_of(self._process.pid)
        found = sockets.listeners(self._process)
        self._listeners = {port: url for port, url in found.items() if not bridge or port != bridge.port}
        return self._listeners

    def _endpoints(self, url: str) -> list[Endpoint]:
        environment = self.dossier.environment
        username = environment.get(credentials.USERNAME_VARIABLE) or "opencode"
        passwords = self.dossier.passwords = credentials.passwords_of(self._process.pid, environment)
        return [Endpoint(url, password, username, self._process) for password in passwords or [""]]

    def _find_endpoint(self, timeout: float) -> Reading:
        """It may also listen for something else, such as a sign-in's callback."""
        failure = ApiError()
        for url in self._listening().values():
            try:
                for endpoint in self._endpoints(url):
                    reading = self._probe(endpoint, timeout)
                    self._endpoint = endpoint
                    if not reading.locked:
                        break
                return reading
            except ApiError as error:
                failure = error
        raise failure

    def _file_version(self) -> str | None:
        if self._version is None and self.dossier.origin and self.dossier.instance.kind != "desktop":
            self._version = binary.version_of(self.dossier.origin.program) or ""
        return self._version or None

    def _watch_without_a_port(self) -> None:
        is_first = self._last_probe is None
        self._report(seen.Probed(self._key, "no_api", version=self._file_version()))
        # A 2.x terminal is only a client: its sessions show under its server.
        if self.dossier.instance.kind != "tui" or not (self._version or "").startswith(("0.", "1.")):
            if is_first:
                self._engine.post(seen.SightChanged(self._key, "hidden"))
            return
        bridge = plugin.bridge_of(self._process.pid)
        is_new = bridge and not (self._bridge and bridge.password == self._bridge.password)
        if bridge and is_new:
            # The file may be left from an earlier process with this PID.
            if url := sockets.listeners(self._process).get(bridge.port):
                self._terminals.release(self._key)
                self._bridge = bridge
                self._follow(V1(Endpoint(url, bridge.password, owner=self._process)))
                return
            plugin.forget_bridge(self._process.pid)
        if is_first:
            self._terminals.adopt(self.dossier)

    def _active_directories(self) -> Iterable[str]:
        if self._bridge:
            return (plugin.bridge_of(self._process.pid) or self._bridge).directories
        api, path = self.dossier.api, logfile.path_for(self.dossier.environment)
        if not api or api.line != 1:
            return ()
        run = self.dossier.log_run = self.dossier.log_run or logfile.run_of_server(api.endpoint, path)
        return logfile.active_directories(path, run) if run else ()
