"""Keeping the link to one machine: connecting, and connecting again whenever it breaks."""

import logging
import threading
import time
import zlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from ..base.errors import TrayError, explain
from ..base.settings import Machine
from ..base.threads import start_thread
from ..state.messages import link, observations
from ..state.model import Snapshot
from ..state.model.endings import UNKNOWN
from ..watch.engine import Engine
from .connection import Allowances, Connection
from .pipe import NotReached, Pipe
from .ways import Trouble, way_to

_RETRY_SECONDS = (1, 2, 5, 10, 20, 30)
# A refused login that is tried often gets this machine banned.
_LASTING_SECONDS = 300
_OFF_SECONDS = 15
# How long a link that keeps its machine running outlasts the last agent there, and how long it then stays away.
IDLE_SECONDS = 30
_NO_CURSOR = "none"
_SILENT = Trouble(f"Nothing has come from it for {link.NEAR_SILENCE_SECONDS} s.")
log = logging.getLogger(__name__)


class Keeper:
    """Connects to one machine, and again whenever that ends, on a thread of its own."""

    def __init__(
        self, name: str, machine: Machine, engine: Engine, takes_events: bool, refuse_twins: Callable[[], None]
    ) -> None:
        self.machine, self._name, self._engine, self._takes_events = machine, name, engine, takes_events
        self._way, self._refuse_twins = way_to(name, machine), refuse_twins
        self.twin = ""  # the other name of this machine, if the last connection gave way to one
        self.connection: Connection | None = None
        self._pipe: Pipe | None = None
        self._stopped, self._woken = threading.Event(), threading.Event()
        self._failures, self._has_agents, self._allowances = 0, False, Allowances()
        self._posting = threading.Lock()
        # Another way may lead to another machine, whose whole history would then seem to have been missed.
        self._cursor_prefix = f"{zlib.crc32(msgspec.json.encode(machine)):08x} "
        start_thread(f"link to {name}", self._run)

    def stop(self) -> None:
        with self._posting:  # so that nothing of ours is taken for our successor's
            self._stopped.set()
        self._woken.set()
        if connection := self.connection:
            connection.end(None)
        if pipe := self._pipe:
            pipe.close()

    def wake(self) -> None:
        self._woken.set()

    def give_way_to(self, twin: str) -> None:
        self.twin, remedy = twin, f"Remove this name with `opencode-tray machine remove {self._name}`."
        if connection := self.connection:
            connection.end(Trouble(f"It is {twin}, which is watched already. {remedy}", is_lasting=True))

    def _run(self) -> None:
        while not self._engine.wait_until(lambda state: state.scanned, 60):  # by then the saved cursor is read
            pass
        while not self._stopped.is_set():
            try:
                pause = self._connect_if_it_runs()
            except NotReached as error:
                pause = self._lose(error.trouble)
            except Exception as error:  # whatever it is, the link must not look alive
                log.warning("the link to %s failed", self._name, exc_info=not isinstance(error, TrayError))
                pause = self._lose(Trouble(explain(error)))
            self._pause(pause)

    def _connect_if_it_runs(self) -> float:
        """Follow the machine for as long as that works. Return how long to wait before the next try."""
        if self._has_stopped():
            return _OFF_SECONDS
        if not self._has_agents and self._way.is_unused():
            self._post(observations.MachineOff(self._name, UNKNOWN))
            return _OFF_SECONDS
        connection = self._connect()
        began = time.monotonic()
        has_left = self._follow(connection)
        if connection.state:
            self._has_agents = bool(connection.state.instances)
        if time.monotonic() - began > link.NEAR_SILENCE_SECONDS:
            self._failures = 0
        if has_left:
            self._post(observations.MachineOff(self._name, UNKNOWN))
            return IDLE_SECONDS
        if self._stopped.is_set() or not connection.trouble:
            return 0
        if self.twin and (known := self._engine.settled().machines.get(self._name)) and known.state != "lost":
            # Its rows would be the twin's again, and so would the events after its cursor.
            self._post(observations.MachineRead(self._name, Snapshot(), cursor=_NO_CURSOR))
        self._stopped.wait(self._way.settling_seconds)
        return _OFF_SECONDS if self._has_stopped() else self._lose(connection.trouble)

    def _has_stopped(self) -> bool:
        if ending := self._way.ending_if_stopped():
            self._has_agents = False
            self._post(observations.MachineOff(self._name, ending))
        return bool(ending)

    def _connect(self) -> Connection:
        pipe = self._pipe = Pipe(self._way)
        try:
            if self._stopped.is_set():
                pipe.close()
            pipe.greet()
        except NotReached:
            pipe.release()
            raise
        connection = self.connection = Connection(self._name, pipe, self._post, self._allowances, self._refuse_twins)
        self.twin = ""
        saved = self._engine.settled().machine_cursors.get(self._name, "")
        cursor = saved.removeprefix(self._cursor_prefix)
        connection.start(cursor if self._takes_events and cursor not in (saved, _NO_CURSOR) else None)
        return connection

    def _follow(self, connection: Connection) -> bool:
        """Wait for a connection's end. Return whether we have left it, since no agent was there."""
        in_use_at = time.monotonic()
        longest = IDLE_SECONDS / 6 if self._way.leaves_when_idle else link.NEAR_SILENCE_SECONDS
        while not connection.has_ended.wait(max(0.1, min(connection.seconds_until_silent(), longest))):
            if connection.seconds_until_silent() <= 0:
                connection.end(_SILENT)
            elif not self._way.leaves_when_idle or _is_in_use(connection.state):
                in_use_at = time.monotonic()
            elif time.monotonic() - in_use_at > IDLE_SECONDS:
                connection.end(None)
                return True
        return False

    def _lose(self, trouble: Trouble) -> float:
        self._post(observations.LinkLost(self._name, trouble.text))
        self._failures += 1
        return _LASTING_SECONDS if trouble.is_lasting else _RETRY_SECONDS[min(self._failures, len(_RETRY_SECONDS)) - 1]

    def _post(self, observation: observations.Observation) -> None:
        if isinstance(observation, observations.MachineRead) and not self._takes_events:
            observation = observations.MachineRead(self._name, observation.state)
        elif isinstance(observation, observations.MachineRead) and observation.cursor:
            observation = replace(observation, cursor=self._cursor_prefix + observation.cursor)
        with self._posting:
            if not self._stopped.is_set():
                self._engine.post(observation)

    def _pause(self, seconds: float) -> None:
        """Wait by the wall clock, so that a sleep of this machine ends the wait."""
        began = time.time()
        while 0 < (left := began + seconds - time.time()) <= seconds and not self._woken.wait(min(left, 10)):
            pass
        self._woken.clear()


def _is_in_use(state: Snapshot | None) -> bool:
    return not state or bool(state.instances or state.waits)
