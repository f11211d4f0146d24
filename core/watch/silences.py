"""Noticing that a model has gone silent. The stream's thread says what it hears, and the watcher's checks."""

import contextlib
import threading
import time

from ..opencode.api import Api
from ..opencode.http import ApiError
from ..state import observations as seen
from .engine import Engine


class Silences:
    def __init__(self, key: str, api: Api, engine: Engine) -> None:
        self._key, self._api, self._engine = key, api, engine
        self._lock = threading.Lock()
        self._last_heard: dict[str, float] = {}  # of the sessions in a turn
        self._stalled: set[str] = set()

    def begin(self, session: str) -> None:
        with self._lock:
            self._last_heard.setdefault(session, time.monotonic())

    def end(self, session: str) -> None:
        with self._lock:
            self._last_heard.pop(session, None)
            self._stalled.discard(session)

    def heard(self, session: str) -> None:
        with self._lock:
            if session in self._last_heard:
                self._last_heard[session] = time.monotonic()

    def spoke(self, session: str) -> bool:
        """Whether it had been reported as stalled."""
        with self._lock:
            if session in self._last_heard:
                self._last_heard[session] = time.monotonic()
            was_stalled = session in self._stalled
            self._stalled.discard(session)
            return was_stalled

    def forgive(self) -> None:
        """The machine slept or the server was frozen, which is not the model's fault."""
        with self._lock:
            self._last_heard = dict.fromkeys(self._last_heard, time.monotonic())

    def check(self, threshold: float) -> None:
        """A tool that runs for long is work, and so is waiting for the user."""
        with self._lock:
            silent = {key: heard for key, heard in self._last_heard.items() if time.monotonic() - heard >= threshold}
        instance = self._engine.snapshot.instances.get(self._key)
        for session, heard in silent.items():
            known = instance.sessions.get(session) if instance else None
            if not known or known.activity != "working":
                continue
            with contextlib.suppress(ApiError):
                last = None if known.requests else self._api.last_message(session, known.info.directory)
                if not last or last.tool_is_running:
                    self.heard(session)
                else:
                    self._report_if_still_silent(session, heard)

    def _report_if_still_silent(self, session: str, heard: float) -> None:
        with self._lock:  # held, so that output which comes now is posted after this
            if self._last_heard.get(session) == heard:
                self._stalled.add(session)
                self._engine.post(seen.SessionsChanged(self._key, (seen.Stalled(session),)))
