"""Asking where the user's focus is. One helper process answers, and is ended when it has been idle.

The questions need Xlib and the like, which are to stay out of the tray's memory.
"""

import contextlib
import json
import subprocess
import threading
import time

from ..base import helpers
from ..base.threads import later
from . import programs
from .environment import for_a_helper
from .host import host

_ANSWER_SECONDS = 5  # a notification waits for the answer
_IDLE_SECONDS = 26  # just longer than the pauses between looks at a request that waits


class _Helper:
    """The helper process, started on demand. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._last_asked = 0.0

    def ask(self, question: str, pid: int) -> object:
        """Call the function named `question` in terminals/reaching.py. None if it does not answer in time."""
        with self._lock:
            self._last_asked = time.monotonic()
            try:
                return self._exchange(json.dumps([question, pid]))
            except (OSError, ValueError):
                self._end()
                return None

    def _exchange(self, line: str) -> object:
        if not self._child:
            self._child = programs.start_with_pipes(host.own_command(helpers.ServeFocus()), for_a_helper())
            later(_IDLE_SECONDS, self._end_if_idle)
        assert self._child.stdin and self._child.stdout
        deadline = threading.Timer(_ANSWER_SECONDS, self._child.kill)
        deadline.start()
        try:
            print(line, file=self._child.stdin, flush=True)
            return json.loads(self._child.stdout.readline())
        finally:
            deadline.cancel()

    def _end_if_idle(self) -> None:
        with self._lock:
            if self._child and time.monotonic() - self._last_asked < _IDLE_SECONDS:
                later(_IDLE_SECONDS, self._end_if_idle)
            else:
                self._end()

    def _end(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(OSError), child:
                child.kill()


_helper = _Helper()


def title_in_view(pid: int) -> str | None:
    """None unless a process surely has the focus, and its user is at the machine. Then as `title_of`."""
    return title if isinstance(title := _helper.ask("title_in_view", pid), str) else None


def user_is_there(pid: int) -> bool:
    """Whether there has just been input at the screen or terminal of a process, and it is not locked."""
    return _helper.ask("user_is_there", pid) is True


def title_of(pid: int) -> str:
    """The title of a process's tmux pane, or of its window if that has the focus. Empty if it cannot be told."""
    return str(_helper.ask("title_of", pid) or "")
