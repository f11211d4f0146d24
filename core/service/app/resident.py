"""The service of the running tray. The icon calls it directly, and other processes through the control channel."""

import functools
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast

from ...actions.auto.runner import Runner
from ...base import paths, temporary_files
from ...base.errors import TrayError
from ...base.files import change_stamp
from ...base.problems import Guard, Problem
from ...base.remarks import remark
from ...base.threads import later
from ...opencode import titles
from ...opencode.v1 import plugin
from ...state import views
from ...state.messages import observations, outcomes
from ...state.model import ProcessId, Snapshot, Source
from ...state.model.events import Event
from ...system import focus_helper
from ...system.locks import StateLock
from ...system.process import end, is_running
from ...watch.budget import Budget
from ...watch.engine import Subscriber
from ...watch.exposed_servers import ExposureWarner
from ...watch.scanning import Job
from ...watch.spend_keeper import SpendKeeper
from ...watch.viewed_results import ViewedResults
from .. import commands
from ..channel import control
from ..channel.team_helper import in_a_helper, result_from_a_helper
from ..commands import CarryOnWhenReady, Command, Decide, Focus, GoToNext, Result, StartServer, StartTerminal
from ..handlers import agent_guard, dispatch
from ..storage.recorder import Recorder
from ..storage.state_store import forget_the_tray
from .control_server import ControlServer
from .feeds import Feeds
from .service import Service

if TYPE_CHECKING:
    from ...actions.auto.keep_awake import AwakeKeeper

_GIVING_WAY_SECONDS = 15
UPGRADED = Problem(
    "opencode-tray has been upgraded. Restart the tray, from its menu or by running `opencode-tray`; agents carry on.",
    remedy="restart_tray",
    gist="the tray needs a restart",
)


class AlreadyRunning(TrayError):
    def __init__(self) -> None:
        super().__init__("opencode-tray is already running. See its icon, or run `opencode-tray status`.")


@functools.cache
def _tray_lock() -> StateLock:
    return StateLock("tray.lock")


def take_tray_lock(may_take_over: bool = True) -> None:
    """Take the tray's lock, which is held until the process ends. Raises AlreadyRunning if another has it.

    A monitor that only serves other machines gives way, and their links then come to us. So does a tray of another
    release, or one whose files an upgrade has replaced.
    """
    if _tray_lock().take():
        return
    from ..channel.change_over import make_way

    is_leaving = may_take_over and make_way(_end_an_older_tray)
    deadline = time.monotonic() + _GIVING_WAY_SECONDS
    while is_leaving and time.monotonic() < deadline:
        if _tray_lock().take():
            remark("Took over from the tray that was running. Agents carry on.")
            return
        time.sleep(0.02)
    raise AlreadyRunning


def _end_an_older_tray(tray: ProcessId) -> None:
    """It takes a TERM as it takes Quit: it saves its state, and leaves the agents running."""
    agent_guard.check(commands.StartTray(), os.getpid)
    end([tray])
    forget_the_tray(tray)


def _inode_of(path: str) -> int | None:
    return stamp[2] if (stamp := change_stamp(path)) else None


class StateReader(Protocol):
    """The service as a part of the icon sees it, if that only reads the state and reports problems."""

    @property
    def snapshot(self) -> Snapshot: ...

    def report(self, source: str, *problems: Problem) -> None: ...


class FocusProbe(Protocol):
    """What the notifier needs so as to keep quiet about what the user is looking at."""

    def is_watched(self, pid: int, session: str | None) -> bool:
        """Whether the user is looking at that process's terminal and session. It blocks for a moment."""

    def viewer_of(self, instance: str, session: str) -> int | None:
        """The PID of the viewer that we opened on that session."""

    def mark_seen(self, session: str) -> None: ...


class ResidentService(Service):
    def __init__(self, give_way: Callable[[], None], is_for_others: bool = False) -> None:
        """Set up the service. `give_way` is called if another tray takes over, and must end this one."""
        super().__init__("leave" if is_for_others else "follow")
        self._is_for_others, self._feeds = is_for_others, Feeds(self.engine, self._execute_for_another_machine)
        self._give_way, self._lock_path = give_way, str(_tray_lock().path)
        self._lock_inode = _inode_of(self._lock_path)
        self._is_leaving = threading.Event()
        self._spent = self._monitor.databases.spent = SpendKeeper(self.engine)
        self._scan_jobs += [
            Job(
                Guard("Keeping the state folder", self.report, False),
                self._restore_lock_and_address,
                self._lock_and_address,
            ),
            Job(Guard("Keeping to the budget", self.report, blinding=False), Budget(self.engine, self._spent).poll),
        ]
        if not is_for_others:
            looking = Guard("Looking for an upgrade", self.report, blinding=False)
            self._scan_jobs.append(Job(looking, self._look_for_an_upgrade, lambda: [str(paths.PROGRAM)]))
        self._knows_of_an_upgrade = False
        self._recorder = Recorder(self.engine, self.memory)
        self._runner = Runner(self.engine, self._restarter, self._resumer, self.commands.retrier)
        self._keeper: AwakeKeeper | None = None
        self._present: Callable[[outcomes.AnyOutcome], None] = lambda outcome: None
        self._follow: Callable[[str], bool] = lambda link: False
        self._opening = Guard("Opening the control channel", self.report, blinding=False)
        self._control: ControlServer | None = None
        self._open_the_channel()

    def _open_the_channel(self) -> None:
        if self._control:
            self._control.close()
            self._control = None
        with self._opening:
            self._control = ControlServer(self.engine, self.execute_for, self._follow_link_for, self._remarks, self)

    def _remarks(self) -> list[str]:
        return [
            f"The tray holds what it cannot save, and will try again. {each}"
            for each in self.memory.complaints().values()
        ]

    def _look_for_an_upgrade(self) -> None:
        if not self._knows_of_an_upgrade and paths.has_been_upgraded():
            self._knows_of_an_upgrade = True
            self.report("upgrade", UPGRADED)

    def _lock_and_address(self) -> list[str]:
        return [self._lock_path, str(control.address_file())]

    def _restore_lock_and_address(self) -> None:
        """Restore the lock and the control channel if their files were deleted or damaged."""
        if self._is_leaving.is_set():
            return
        if _inode_of(self._lock_path) != self._lock_inode:
            if not _tray_lock().take():
                self.memory.close()
                self.commands.held_prompts.stop()
                self._is_leaving.set()
                self._control = None  # closing it would remove the other's address
                self._give_way()
                return
            self._lock_inode = _inode_of(self._lock_path)
            self._recorder.save_soon()
        if not (self._control and self._control.can_be_found()):
            self._open_the_channel()

    @property
    def snapshot(self) -> Snapshot:
        return self.engine.everywhere

    def report(self, source: str, *problems: Problem) -> None:
        self.engine.report(source, *problems)

    def subscribe(self, subscriber: Subscriber) -> None:
        """Add a subscriber. Call it before `start`, which also makes the front end the first to hear of an exit."""
        self.engine.subscribe(subscriber, everywhere=True)

    def set_link_handler(self, follow: Callable[[str], bool]) -> None:
        """Set the handler of notification links, before `start`. It returns whether the link was still valid."""
        self._follow = follow

    def present_with(self, present: Callable[[outcomes.AnyOutcome], None]) -> None:
        """Set what shows the outcomes that their senders cannot, before `start`. It must not block."""
        self._present = present

    def execute_for(self, command: Command[object], sender: Callable[[], int | None], source: Source) -> object:
        outcome = super().execute_for(command, sender, source)
        if command.spec.runs == "store" or isinstance(command, CarryOnWhenReady):
            self._recorder.save_now()  # so that the reply can say if that has failed
        # Where only a click on a notification can raise a terminal.
        needs_a_banner = source == "window" and isinstance(outcome, outcomes.PartlyFocused) and outcome.application
        if needs_a_banner or (isinstance(command, GoToNext) and command.is_from_a_key):
            self._present(cast(outcomes.AnyOutcome, outcome))
        return outcome

    def is_watched(self, pid: int, session: str | None) -> bool:
        def title() -> str:
            return next((tree.title for _, tree in views.all_trees(self.snapshot) if tree.id == session), "")

        before = title()  # a first turn gives it one, which its terminal may show sooner or later than we hear of it
        if (shown := focus_helper.title_in_view(pid)) is None:
            return False
        return not all(titles.names_other_session(shown, each) for each in (before, title()))

    def viewer_of(self, instance: str, session: str) -> int | None:
        viewer = self.engine.internals(instance).viewers.get(session)
        return viewer.pid if viewer and is_running(viewer) else None

    def mark_seen(self, session: str) -> None:
        self.engine.post(observations.Seen(session))

    def _follow_link_for(self, link: str, sender: int | None) -> bool:
        self._check_the_sender(Decide("", "once"), lambda: sender)  # as a button may do
        return self._follow(link)

    def admit_a_relay(self, sender: int | None) -> None:
        self._check_the_sender(commands.OnMachine("", "", {}), lambda: sender)

    def feed(self, connection: socket.socket) -> None:
        self._feeds.serve(connection)

    def give_way_for(self, sender: int | None, release: object) -> bool:
        """`release` is that of a tray that starts. A relay names none, so no tray ends for its sake."""
        self._check_the_sender(commands.StartTray(), lambda: sender)
        if gives_way := self._is_for_others or release not in (None, control.own_release()):
            later(0.1, self._give_way)  # after the reply
        return gives_way

    def _execute_for_another_machine(self, name: str, fields: dict[str, Any], source: Source) -> object:
        command = commands.decode(name, fields)
        is_allowed = isinstance(command, commands.FarCommand) and not isinstance(command, commands.RestartInAWindow)
        if not is_allowed or commands.machine_for(command):
            raise TrayError("That is not done for another machine.")
        if command.spec.needs_the_monitor:
            outcome = self.commands.execute_here(command, source)
            self._recorder.save_now()
            return outcome
        result = result_from_a_helper(command)
        self._monitor.scan()  # it may have started something
        self.engine.settled()
        return result

    def _keep_awake(self, state: Snapshot, events: Sequence[Event]) -> None:
        """Pass the state to the keeper, which is loaded only once there is an agent to stay awake for."""
        if not self._keeper and state.settings.power.keep_awake and not self._is_leaving.is_set():
            sessions = (session for each in state.instances.values() for session in each.sessions.values())
            if state.waits or state.restarts or any(session.is_active for session in sessions):
                from ...actions.auto.keep_awake import AwakeKeeper

                self._keeper = AwakeKeeper(self.engine)
        if self._keeper:
            self._keeper(state, events)

    def start(self) -> None:
        plugin.renew()
        self.subscribe(self._recorder)
        for each in (
            self._feeds,
            self._runner,
            ViewedResults(self.engine),
            ExposureWarner(self.engine),
            self._keep_awake,
        ):
            self.engine.subscribe(each)
        self.commands.held_prompts.start()
        super().start()
        temporary_files.sweep_in_the_background()

    def stop(self) -> None:
        self._is_leaving.set()
        self._runner.stop()
        self._feeds.close()
        if self._keeper:
            self._keeper.stop()
        self.commands.held_prompts.stop()
        self._recorder.save_for_the_last_time()
        if self._control:
            self._control.close()
        super().stop()
        self._spent.finish()
        self._recorder.finish()

    def send(self, command: Command[Result], source: Source = "menu") -> Result:
        """Carry out a command from the user's own click, on the caller's thread."""
        outcome = self._execute(command, source)
        if isinstance(command, Focus) and isinstance(outcome, outcomes.ResultToRead):
            self._present(outcome)
        return cast(Result, outcome)

    def _execute(self, command: Command[object], source: Source) -> object:
        if command.spec.needs_the_monitor:
            return self.commands.execute(command, source)
        if machine := commands.machine_for(command):
            return self.commands.far.execute(machine, command, source)
        if command.spec.runs == "helper":
            return in_a_helper(command)
        outcome = dispatch.execute(command)
        if isinstance(command, StartServer | StartTerminal):
            self._monitor.scan()
        return outcome
