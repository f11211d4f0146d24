"""Running the hook: the user's own command, which gets each event as JSON on its standard input."""

import collections
import functools
import os
import subprocess
import threading
import time
from collections.abc import Callable

from msgspec import Struct

from ...base.errors import TrayError
from ...base.problems import Guard, Problem, Report
from ...base.settings import Hook
from ...base.text import count
from ...base.threads import start_thread
from ...state.model.events import Asked, Event
from ...system import programs
from . import history

_CAPACITY = 500
_REQUEST_WAITS_SECONDS = 1.0
_AT_ONCE = 8
_SHUTDOWN_SECONDS = 2


class _Call(Struct, eq=False):
    hook: Hook
    event: Event
    overtakes_at: float | None = None


class Hooks:
    """Runs the hook for one event at a time, in order. But a request that has waited a second goes past the others.

    Events that never reach the hook are counted, and `record` gets an event that says so.
    """

    def __init__(self, report: Report, record: Callable[[Event], None]) -> None:
        self._report, self._record = report, record
        self._guard = Guard("The hook", report, blinding=False)
        self._cancelled = threading.Event()
        self._changed = threading.Condition()  # for those below
        self._waiting = collections.deque[_Call]()
        self._running: set[_Call] = set()
        self._dropped = 0
        self._thread: threading.Thread | None = None

    def submit(self, hook: Hook, event: Event) -> None:
        overtakes_at = time.monotonic() + _REQUEST_WAITS_SECONDS if isinstance(event, Asked) else None
        with self._changed:
            self._thread = self._thread or start_thread("hooks", self._dispatch)
            self._waiting.append(_Call(hook, event, overtakes_at))
            if len(self._waiting) > _CAPACITY:
                self._waiting.remove(self._call_to_drop())
                self._dropped += 1
            self._changed.notify_all()

    def _call_to_drop(self) -> _Call:
        """The oldest call of the machine that has the most, and a request only if it has nothing else."""
        ((machine, _),) = collections.Counter(each.event.machine for each in self._waiting).most_common(1)
        calls = [each for each in self._waiting if each.event.machine == machine]
        return next((each for each in calls if not each.overtakes_at), calls[0])

    def finish(self) -> list[Event]:
        """Give the hook a moment to catch up, then end it. Return the event that says what it missed, if any."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._waiting or self._running), _SHUTDOWN_SECONDS)
            self._cancelled.set()
            missed, self._dropped = self._dropped + len(self._waiting) + len(self._running), 0
            self._waiting.clear()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._running, _SHUTDOWN_SECONDS)
        text = f"The tray quit before the hook had dealt with {count(missed, 'event')}."
        return [history.gap(missed, text)] if missed else []

    def _dispatch(self) -> None:
        has_warned = False
        while not self._cancelled.is_set():
            with self._changed:
                pause = self._start_what_is_due()
                is_dropping, dropped = bool(self._dropped), 0
                if is_dropping and not self._waiting:
                    dropped, self._dropped = self._dropped, 0
                if is_dropping == has_warned and not dropped:
                    self._changed.wait(pause)
                    continue
            # Outside the lock, which the engine takes: a report may have to wait for the engine.
            if dropped:
                self._record(history.gap(dropped, f"The hook fell behind, and missed {count(dropped, 'event')}."))
            elif is_dropping:
                text = "The hook has fallen so far behind that it has missed events. Make it quicker."
                self._report("The hook's queue", Problem(text, remedy="dismiss"))
            has_warned = is_dropping and not dropped

    def _start_what_is_due(self) -> float | None:
        """Start the calls that are due. Return the seconds until the next is, or None if that takes a change."""
        while self._waiting and len(self._running) < _AT_ONCE:
            call = self._waiting[0]
            if self._running:
                call = next((each for each in self._waiting if each.overtakes_at), call)
                if not call.overtakes_at:
                    break
                if (pause := call.overtakes_at - time.monotonic()) > 0:
                    return pause
            self._waiting.remove(call)
            self._running.add(call)
            start_thread("hook", functools.partial(self._run, call))
        return None

    def _run(self, call: _Call) -> None:
        with self._guard:
            _run_hook(call.hook, call.event, self._cancelled)
        with self._changed:
            self._running.remove(call)
            self._changed.notify_all()


def _run_hook(hook: Hook, event: Event, cancelled: threading.Event) -> None:
    program = os.path.expanduser(hook.command[0])  # noqa: PTH111 (Path would drop a leading "./")
    line = history.encode_event(event) + b"\n"
    try:
        code = programs.feed([program, *hook.command[1:]], line, hook.timeout_seconds, cancelled)
    except subprocess.TimeoutExpired:
        if cancelled.is_set():
            return
        raise TrayError(
            f"{program} took over {hook.timeout_seconds} s and was ended. Raise hook.timeout_seconds."
        ) from None
    except OSError as error:
        raise TrayError(f"Cannot run {program}: {error.strerror}. Correct hook.command.") from None
    if code:
        raise TrayError(f"{program} exited with code {code}. Run it by hand to see why.")
