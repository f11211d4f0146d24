"""The tray's end of the control channel, and the lock that allows one copy for each user."""

import contextlib
import functools
import logging
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any

from ..base import paths
from ..base.errors import BadInput, TrayError, explain
from ..base.files import try_lock
from ..base.threads import start_thread
from ..system import channel
from . import client

# Command, arguments, and a way to learn the caller's PID.
Dispatch = Callable[[str, Mapping[str, Any], Callable[[], int | None]], Any]
log = logging.getLogger(__name__)


class AlreadyRunning(TrayError):
    def __init__(self) -> None:
        super().__init__("opencode-tray is already running. See its icon, or run `opencode-tray status`.")


def claim_only_copy() -> None:
    """Held until the process ends. On a disk that refuses even this, watching matters more than the lock."""
    with contextlib.suppress(OSError):
        if try_lock(paths.state_dir() / "tray.lock") is None:
            raise AlreadyRunning


class ControlServer:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._listener = channel.Listener(client.address_file())
        self._closed = False
        start_thread("control", self._accept)

    def close(self) -> None:
        self._closed = True
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed:
            try:
                connection, _ = self._listener.socket.accept()
                start_thread("command", functools.partial(self._serve, connection))
            except (OSError, RuntimeError):
                time.sleep(0.5)  # out of descriptors or threads, for now

    def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            message = self._listener.greet(connection)
            try:
                caller = functools.partial(channel.peer_pid, connection)
                reply = {"result": self._dispatch(message["command"], message["arguments"], caller)}
            except Exception as error:
                if not isinstance(error, TrayError):
                    log.exception("command failed")
                reply = {"error": explain(error), "bad_input": isinstance(error, BadInput)}
            channel.send(connection, reply)
