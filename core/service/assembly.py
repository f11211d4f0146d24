"""The engine and everything round it, put together."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from ..base import config, paths
from ..base.files import change_stamp
from ..base.problems import Guard, Problem
from ..base.threads import start_thread
from ..opencode.unanswered import UNRESPONSIVE_SECONDS
from ..recovery.automatic import AutoRecovery
from ..state import observations as seen
from ..state.model import Snapshot
from ..watch.engine import Engine
from ..watch.monitor import Monitor
from ..watch.team_files import Overview
from . import saved_state
from .commands import Commands
from .control_server import ControlServer
from .recorder import Recorder


class Service:
    """By itself it only watches. That is all that a command needs when no tray runs."""

    def __init__(self) -> None:
        self.engine = Engine(saved_state.recall())
        self.monitor = Monitor(self.engine)
        self.commands = Commands(self.engine, self.monitor)
        self._teams = Overview(self.engine)
        self._config_file = str(paths.config_file())
        self._config_stamp: object = "unread"
        self._stopped = threading.Event()

    def start(self) -> None:
        self.engine.start()
        start_thread("scan", self._run)

    def stop(self) -> None:
        self._stopped.set()
        self.monitor.stop()
        self.engine.stop()

    def wait_for_a_full_look(self) -> None:
        def has_seen_all(state: Snapshot) -> bool:
            undecided = any(
                each.sight == "pending" and each.health != "unresponsive" for each in state.instances.values()
            )
            return state.scanned and self.monitor.has_tried_every_address and not undecided

        deadline = time.monotonic() + UNRESPONSIVE_SECONDS + 4
        while not has_seen_all(self.engine.settled()) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _run(self) -> None:
        jobs = [
            (Guard("Reading the settings", self.engine.report, blinding=False), self._read_settings),
            (Guard("Reading the teams", self.engine.report, blinding=False), self._teams.poll),
            (Guard("Looking for OpenCode", self.engine.report), self.monitor.scan),
            (Guard("Looking for leftovers", self.engine.report, blinding=False), self.commands.leftovers.poll),
        ]
        while not self._stopped.is_set():
            for guard, job in jobs:
                with guard:
                    job()
            state = self.engine.snapshot
            if not state.scanned:
                self.engine.post(seen.Scanned())
            if state.muted_until and state.muted_until <= time.time():
                self.engine.post(seen.Muted(None))
            time.sleep(state.settings.opencode.poll_interval_ms / 1000)

    def _read_settings(self) -> None:
        if (stamp := change_stamp(self._config_file)) != self._config_stamp:
            settings, mistakes = config.load()
            self._config_stamp = stamp
            self.engine.post(seen.SettingsRead(settings))
            self.engine.report("settings", *map(Problem, mistakes))
            self.engine.settled()


class Resident(Service):
    """The one copy that stays on, and answers the command line."""

    def __init__(self) -> None:
        super().__init__()
        self._recorder = Recorder(self.engine, self.monitor)
        self._recovery = AutoRecovery(self.engine, self.commands.restarter, self.commands.resumer)
        self._control: ControlServer | None = None
        with Guard("Opening the control channel", self.engine.report, blinding=False):
            self._control = ControlServer(self.commands.dispatch)

    def start(self) -> None:
        """After the front end has subscribed, so that it is the first to hear of an exit."""
        self.engine.subscribe(self._recorder)
        self.engine.subscribe(self._recovery)
        super().start()

    def stop(self) -> None:
        self._recovery.stop()
        if self._control:
            self._control.close()
        super().stop()
        self._recorder.finish()


def run_once(command: str, arguments: Mapping[str, Any], caller: int) -> Any:
    service = Service()
    remembered = saved_state.SavedState.of(service.engine.snapshot)
    service.start()
    service.wait_for_a_full_look()
    result = service.commands.dispatch(command, arguments, lambda: caller)
    # `status` only looks; the others may have muted, dismissed or resumed something.
    if command != "status" and (current := saved_state.SavedState.of(service.engine.settled())) != remembered:
        saved_state.keep(current)
    return result
