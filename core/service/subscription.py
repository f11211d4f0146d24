"""Sending the snapshot to a subscriber, on that subscriber's own thread.

The engine knows nothing of it, and nothing is queued. While a subscriber does not read, its thread
waits in one send; once it reads again, it gets the newest snapshot.
"""

import socket
import threading
import time

import msgspec

from ..base.threads import rest_after
from ..state.model import Snapshot
from ..system import channel
from ..watch.engine import Engine

# While nothing changes, how often to look whether it has gone.
_PRESENCE_SECONDS = 3


def serve(connection: socket.socket, engine: Engine, closed: threading.Event) -> None:
    """Returns, or raises OSError, once the subscriber has gone."""
    sent: Snapshot | None = None

    def is_news(state: Snapshot) -> bool:
        return state != sent

    while not closed.is_set() and is_present(connection):
        if engine.wait_until(is_news, _PRESENCE_SECONDS) and not closed.is_set():  # a tray that quits forgets all
            began, sent = time.thread_time(), engine.snapshot
            connection.settimeout(None)
            channel.send(connection, {"result": msgspec.to_builtins(sent)})
            rest_after(time.thread_time() - began)


def is_present(connection: socket.socket) -> bool:
    connection.setblocking(False)
    try:
        return bool(connection.recv(4096))
    except BlockingIOError:
        return True
