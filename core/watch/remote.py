"""Watching an address whose process we cannot see, as in WSL or a container."""

import contextlib
import time
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from ..base.problems import Problem
from ..opencode.http import ApiError, Endpoint
from ..opencode.unanswered import PROBE_SECONDS, Unanswered
from ..state import observations as seen
from ..state.endings import UNKNOWN
from ..state.model import Instance
from ..system.sockets import accepts_connections
from .dossier import Dossier
from .engine import Engine
from .watcher import Watcher


class RemoteWatcher(Watcher):
    """An address in `urls` is expected to answer. `health_port` is only a place to look."""

    def __init__(self, url: str, expected: bool, engine: Engine, is_local: Callable[[int], bool]) -> None:
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._endpoint = Endpoint(bare, unquote(parts.password or ""), unquote(parts.username or "opencode"))
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._is_loopback = parts.hostname in ("127.0.0.1", "localhost", "::1")
        self._expected, self._is_local = expected, is_local
        self._is_listed = self._has_complained = False
        self.has_looked = False
        super().__init__(Dossier(Instance(bare, "remote", url=bare, port=self._port, started=time.time())), engine)

    def stop(self) -> None:
        super().stop()
        self._engine.post(seen.Forgotten(self._key))
        self._complain(False)

    def _round(self) -> float:
        try:
            return self._check_listed() if self._is_listed else self._look()
        finally:
            self.has_looked = True

    def _is_watched_as_a_process(self) -> bool:
        instances = self._engine.snapshot.instances.values()
        return self._is_loopback and any(each.process and each.port == self._port for each in instances)

    def _look(self) -> float:
        if self._is_watched_as_a_process():
            self._complain(False)
            return PROBE_SECONDS
        with contextlib.suppress(ApiError):
            if self._expected or accepts_connections(self._port):
                reading = self._probe(self._endpoint, self._health_timeout)
                self._complain(False)
                if (self._is_loopback and self._is_local(self._port)) or self._stopped.is_set():
                    return PROBE_SECONDS
                self._is_listed = True
                self._engine.post(seen.Found(self.dossier.instance, announce=self.has_looked))
                return self._answered(self._endpoint, reading, self._port)
        self._complain(self._expected)
        return PROBE_SECONDS

    def _check_listed(self) -> float:
        if self._is_watched_as_a_process():
            return self._unlist(seen.Forgotten(self._key))
        if reading := self._check(self._endpoint):
            return self._answered(self._endpoint, reading, self._port)
        if self._unanswered.is_too_long and not self._expected and not accepts_connections(self._port):
            return self._unlist(seen.Exited(self._key, UNKNOWN))
        pause = self._went_unanswered()
        return PROBE_SECONDS if self._unanswered.is_too_long else pause

    def _unlist(self, observation: seen.About) -> float:
        self._follow(None)
        self._is_listed, self._reading, self._last_probe, self._unanswered = False, None, None, Unanswered()
        self._engine.post(observation)
        return PROBE_SECONDS

    def _complain(self, is_missing: bool) -> None:
        if is_missing != self._has_complained:
            self._has_complained = is_missing
            text = f"No OpenCode answers at {self._key}. Start it, or correct opencode.urls."
            self._engine.report(self._key, *([Problem(text)] if is_missing else []))
