"""Watching a process that has a port, or is about to."""

from collections.abc import Iterable
from pathlib import Path

from ..opencode import generations, logfile
from ..opencode.endpoints import EndpointFinder
from ..opencode.http import ApiError
from ..opencode.probe import ProbeResult
from ..opencode.unanswered import PROBE_SECONDS, RETRY_SECONDS
from ..opencode.v1 import database
from ..state import observations as seen
from ..state.model import Instance, ProcessId
from ..state.private import Access, Endpoint, Origin
from ..system.host import host
from .engine import Engine
from .local import LocalWatcher
from .unseen_turns import UnseenTurns

_STARTUP_PAUSE = 0.25
_UNSETTLED_PAUSE = 1.0
_NO_PORT_PAUSE = 25  # looking for a port is costly
# A request that arrives while it starts may never be answered.
_STARTUP_TIMEOUT = 1.0
_RUN_LOOKUPS = 5  # it may not have written a line yet


class ServerWatcher(LocalWatcher):
    def __init__(
        self, process: ProcessId, instance: Instance, origin: Origin, engine: Engine, unseen: UnseenTurns
    ) -> None:
        super().__init__(process, instance, origin, engine)
        self._finder = EndpointFinder(process, origin.environment)
        self._endpoint: Endpoint | None = None
        self._unseen_turns = unseen
        self._run_lookups_left = _RUN_LOOKUPS if host.shows_write_positions else 0

    @property
    def _log(self) -> Path:
        return logfile.path_written_by(self._process.pid, self.origin.environment)

    def _look_for_sessions(self) -> float:
        if self._endpoint:
            result = self._health.ask(self._endpoint)
        elif self._is_young:
            try:
                result = self._find_endpoint(_STARTUP_TIMEOUT)
            except ApiError:
                return _STARTUP_PAUSE
        elif self._finder.urls or self._finder.look():
            result = self._health.unanswered.ask(self._find_endpoint, self._health.timeout)
        else:
            self._health.has_no_port(self._version_of_its_file())
            self._engine.post(seen.SightChanged(self._key, "hidden"))
            return _NO_PORT_PAUSE
        if result and self._endpoint:
            return self._connected(self._endpoint, result)
        if not self._measure():  # it may have been suspended during the probe
            self._health.went_unanswered()
        return RETRY_SECONDS

    def _find_endpoint(self, timeout: float) -> ProbeResult:
        self._endpoint, result = self._finder.find(timeout)
        self._engine.post(seen.PasswordsFound(self._key, tuple(self._finder.passwords())))
        return result

    def _connected(self, endpoint: Endpoint, result: ProbeResult) -> float:
        self._look_for_its_log_run()
        if result.locked:
            version = self._version_of_its_file()
            result = ProbeResult(version, generations.of_version(version), locked=True)
            if [endpoint.password] != (self._finder.passwords() or [""])[:1]:
                self._endpoint = None  # 2.x writes service.json only after it begins to listen
        self._answered(endpoint, result, int(endpoint.url.rpartition(":")[2]))
        is_unsettled = result.locked or self._run_lookups_left
        return _UNSETTLED_PAUSE if is_unsettled and self._is_young else PROBE_SECONDS

    def _look_for_its_log_run(self) -> None:
        if self._run_lookups_left:
            self._run_lookups_left -= 1
            if run := logfile.run_of_process(self._process.pid, self._log):
                self._run_lookups_left = 0
                self._engine.post(seen.LogRunFound(self._key, run))

    def _active_directories(self, access: Access) -> Iterable[str]:
        if not access.generation.lists_by_folder:
            return ()
        self._engine.settled()
        log = self._log
        run = self._engine.private(self._key).log_run or logfile.run_of_server(access.endpoint, log)
        if not run or not logfile.has_the_start_of(log, run, self.instance.started):
            self._unseen_turns.log_is_cut(self._key, database.path_for(self.origin.environment))
        if not run:
            return ()
        self._engine.post(seen.LogRunFound(self._key, run))
        return logfile.active_directories(log, run)
