"""Quitting on a signal."""

import signal
import socket
import threading
from collections.abc import Callable

from ...core.base.threads import start_thread
from ...core.system.host import host


def on_stop_signals(stop: Callable[[], None]) -> None:
    """Python runs a handler only when the main thread runs Python, which a toolkit's loop may never do."""
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.fileno())
    for number in host.stop_signals():
        signal.signal(number, lambda *_: None)

    def wait() -> None:
        with reading, writing:
            reading.recv(1)
            stop()
            threading.Event().wait()  # a second signal still needs somewhere to write

    start_thread("signals", wait)
