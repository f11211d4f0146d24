"""The links to the machines in the settings."""

import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..base.errors import BadInput, TrayError
from ..base.settings import Machine
from ..state.messages import observations
from ..watch.engine import Engine

if TYPE_CHECKING:
    from .connection import Connection
    from .keeper import Keeper

# It begins each cursor that this process gives to another machine.
THIS_MONITOR = os.urandom(4).hex()
_NOT_UP = {"off": "is not running", "connecting": "is not connected yet"}


class Links:
    """One thread configures it, and any may ask for a connection."""

    def __init__(self, engine: Engine, takes_events: bool) -> None:
        """Without `takes_events`, what has happened on the machines is left for the tray to hear."""
        self._engine, self._takes_events = engine, takes_events
        self._keepers: dict[str, Keeper] = {}  # replaced whole
        self._configuring = threading.Lock()

    def configure(self, machines: Mapping[str, Machine]) -> None:
        if not machines and not self._keepers:
            return
        from .keeper import Keeper  # most trays never have one

        kept = {name: each for name, each in self._keepers.items() if machines.get(name) == each.machine}
        for name in (gone := self._keepers.keys() - kept.keys()):
            self._keepers[name].stop()
        self._engine.post(observations.MachinesSet(tuple(kept)))  # another way may lead to another machine
        self._engine.post(observations.MachinesSet(tuple(machines)))
        with self._configuring:
            self._keepers = {
                name: kept.get(name) or Keeper(name, machine, self._engine, self._takes_events, self._refuse_twins)
                for name, machine in machines.items()
            }
        for keeper in kept.values():
            if keeper.twin in gone:
                keeper.wake()

    def _refuse_twins(self) -> None:
        """Of two names that lead to one monitor, keep the first in the settings. Each agent would be shown twice."""
        first_names = {THIS_MONITOR: "this machine"}
        with self._configuring:
            for name, keeper in self._keepers.items():
                monitor = keeper.connection.monitor if keeper.connection else ""
                if monitor and (first := first_names.setdefault(monitor, name)) != name:
                    keeper.give_way_to(first)

    def stop(self) -> None:
        for keeper in self._keepers.values():
            keeper.stop()

    def connection_to(self, name: str) -> "Connection":
        keeper = self._keeper_of(name)
        if (connection := keeper.connection) and connection.state and not connection.has_ended.is_set():
            return connection
        known = self._engine.settled().machines.get(name)
        why = _NOT_UP.get(known.state if known else "", "is unreachable")
        raise TrayError(f"{name} {why}, so nothing was sent. {known.trouble if known else ''}".strip())

    def machine_called(self, name: str) -> Machine:
        return self._keeper_of(name).machine

    def try_now(self, name: str) -> None:
        self._keeper_of(name).wake()

    def _keeper_of(self, name: str) -> "Keeper":
        if not (keeper := self._keepers.get(name)):
            raise BadInput(f"No machine is called {name[:40]!r}. `opencode-tray machine list` lists them.")
        return keeper
