"""One connection to another machine, from its greeting until it breaks."""

import itertools
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, assert_never

import msgspec

from ..base.allowance import Allowance
from ..base.errors import BadInput, TrayError
from ..base.redact import excerpt
from ..base.text import one_line
from ..base.threads import start_thread
from ..state.messages import link, observations
from ..state.model import Snapshot, Source
from . import limits
from .clock import FarClock
from .far_state import FarState, Nonsense, decode
from .pipe import NotReached, Pipe
from .ways import Trouble

_BEATS_TO_AN_ACK = 3
_STARTING_SECONDS = 30  # for the far monitor
_COMMAND_SECONDS = 280
_LATEST_CLOCK = 3e10


class Allowances:
    """What a machine may still cost us. One that takes more is slowed down, so nothing is lost.

    They outlast a connection, or breaking it would renew them.
    """

    def __init__(self) -> None:
        self.events = limits.allowance_for_events()
        self.reports = Allowance(100, 2 * limits.REPORTS_A_SECOND)
        self.cpu_seconds = Allowance(2, 0.1)


class Connection:
    def __init__(
        self,
        machine: str,
        pipe: Pipe,
        post: Callable[[observations.Observation], None],
        allowances: Allowances,
        on_new_monitor: Callable[[], None],
    ) -> None:
        """`on_new_monitor` may end the connection, before anything of that monitor's is posted."""
        self._machine, self._pipe, self._post, self._allowances = machine, pipe, post, allowances
        self._on_new_monitor = on_new_monitor
        self.monitor = ""  # as its cursors name it: at random, so no other machine can pass for it
        self.state: Snapshot | None = None  # as last reported
        self.trouble: Trouble | None = None  # why it has ended. None if we mean to connect again at once.
        self.has_ended = threading.Event()
        self._clock: FarClock | None = None
        self._heard_at = time.monotonic() + _STARTING_SECONDS - link.NEAR_SILENCE_SECONDS
        self._to_send: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._numbers, self._lock = itertools.count(1), threading.Lock()
        self._awaited: dict[int, queue.SimpleQueue[link.Reply | None]] = {}

    def start(self, cursor: str | None) -> None:
        self._send(link.Join(cursor, self._allowances.events.left()))
        start_thread(f"from {self._machine}", self._read)
        start_thread(f"to {self._machine}", self._write)

    def seconds_until_silent(self) -> float:
        return self._heard_at + link.NEAR_SILENCE_SECONDS - time.monotonic()

    def end(self, trouble: Trouble | None) -> None:
        with self._lock:
            if self.has_ended.is_set():
                return
            self.trouble = trouble
            self.has_ended.set()
            for replies in self._awaited.values():
                replies.put(None)
        self._to_send.put(b"")
        self._pipe.close()

    @property
    def offset(self) -> float:
        return self._clock.offset if self._clock else 0.0

    def call(self, name: str, fields: dict[str, Any], source: Source, may_take_long: bool = False) -> msgspec.Raw:
        """Send a command once, and wait for its result. A long one is awaited for as long as the link lasts."""
        replies: queue.SimpleQueue[link.Reply | None] = queue.SimpleQueue()
        with self._lock:
            if self.has_ended.is_set() or not (self._clock and self._clock.is_fresh()):
                raise TrayError(f"{self._machine} does not answer, so nothing was sent.")
            self._awaited[number := next(self._numbers)] = replies
            self._send(link.Order(number, self._clock.stamp, name, fields, source))
        try:
            reply = replies.get(timeout=None if may_take_long else _COMMAND_SECONDS)
        except queue.Empty:
            reply = None
        finally:
            with self._lock:
                del self._awaited[number]
        if not reply:
            raise TrayError(
                f"{self._machine} did not reply, so it is not known whether that was done. It is not sent again."
            )
        if reply.error:
            raise (BadInput if reply.is_bad_input else TrayError)(f"On {self._machine}: {_as_text(reply.error)}")
        return reply.result

    def _send(self, message: link.ToFar) -> None:
        self._to_send.put(msgspec.json.encode(message) + b"\n")

    def _write(self) -> None:
        while data := self._to_send.get():
            self._pipe.write(data)

    def _read(self) -> None:
        trouble: Trouble | None = Trouble("The tray has failed. See its log.")
        try:
            self._take_all()
            trouble = None
        except NotReached as error:
            trouble = error.trouble
        except Nonsense as error:
            trouble = Trouble(_as_text(str(error)), is_lasting=True)
        finally:
            self.end(trouble)
            self._pipe.release()

    def _take_all(self) -> None:
        """Take messages until the connection has to be made anew. Raises if it breaks."""
        far, beats, used = None, itertools.count(1), time.thread_time()
        while not self.has_ended.is_set() and not (self._clock and self._clock.has_jumped()):
            match message := self._next_message():
                case link.Beat(now) if self._clock:
                    self._clock.hear(now)
                    if next(beats) % _BEATS_TO_AN_ACK == 0 and self._to_send.empty():
                        self._send(link.Ack())
                case link.Beat(now):
                    self._clock = FarClock(max(0.0, min(now, _LATEST_CLOCK)))
                    far = FarState(self._machine, self._clock.offset)
                case link.Report():
                    if not far:
                        raise Nonsense("a report before a beat")
                    self._take(far, message)
                case link.Reply():
                    if (replies := self._awaited.get(message.number)) and replies.empty():
                        replies.put(message)
                case link.Refused(text):
                    raise NotReached(Trouble(_as_text(text), is_lasting=True))
                case _:
                    assert_never(message)
            before, used = used, time.thread_time()
            self._spend(self._allowances.cpu_seconds, used - before)

    def _take(self, far: FarState, report: link.Report) -> None:
        state, events = far.take(report)
        if (monitor := report.cursor.partition("-")[0]) not in ("", self.monitor):
            self.monitor = monitor
            self._on_new_monitor()
        self._spend(self._allowances.reports, 1)
        if events:
            self._spend(self._allowances.events, sum(map(limits.size_of, report.events)))
        with self._lock:  # so that nothing follows the news of its end
            if not self.has_ended.is_set():
                self._post(observations.MachineRead(self._machine, state, events, report.cursor))
                self.state, self._heard_at = state, time.monotonic()

    def _next_message(self) -> link.ToNear:
        line = self._pipe.read()
        if len(line) >= limits.MAX_LINE_BYTES:
            raise Nonsense(f"a line of over {limits.MAX_LINE_BYTES >> 20} MiB")
        if not line.startswith(b"{") or not line.endswith(b"\n"):  # ssh's last words, or none
            raise self._pipe.break_after(b"" if line.startswith(b"{") else line)
        if self.state:  # beats alone would leave it connecting for ever
            self._heard_at = time.monotonic()
        return decode(line)

    def _spend(self, allowance: Allowance, amount: float) -> None:
        if pause := allowance.seconds_to_wait():
            self._heard_at += pause
            self.has_ended.wait(pause)
        if not self.has_ended.is_set():
            allowance.spend(amount)


def _as_text(said: str) -> str:
    return one_line(excerpt(said, 1000))
