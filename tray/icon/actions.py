"""What a click does. Each runs on a thread of its own, and a failure says why."""

import logging
import threading
from collections.abc import Callable
from typing import assert_never

from msgspec.structs import replace

from ...core.base import paths
from ...core.base.errors import TrayError, explain
from ...core.base.problems import Problem
from ...core.base.threads import start_thread
from ...core.service import commands, team_commands
from ...core.service.resident import ResidentService
from ...core.state import outcomes
from ...core.state.model import Source
from ...core.system.host import host
from ..menu import clicks
from ..menu.build import view_of
from ..menu.clicks import Action
from ..menu.teammates import key_of
from ..wording.guide import WHERE_THE_ICON_IS
from ..wording.sentences import sentence
from ..wording.teams import at_work
from ..wording.telling import needs_telling
from .notify.notice import Notice, plain
from .popup import pop_up

log = logging.getLogger(__name__)


class Actions:
    def __init__(self, service: ResidentService, tell: Callable[[Notice], None], leave: Callable[[], None]) -> None:
        self._service, self._tell, self._leave = service, tell, leave
        self._lock = threading.Lock()
        self._under_way: set[Action] = set()

    def __call__(self, action: Action, source: Source = "menu") -> None:
        with self._lock:
            if action in self._under_way:  # a double click
                return
            self._under_way.add(action)
        start_thread("action", lambda: self._perform(action, source))

    def welcome(self) -> None:
        """Where no window can be opened, a notification says where the icon is."""

        def show() -> None:
            try:
                self._service.send(commands.OpenWindow("welcome"))
            except TrayError as error:
                text = f"{WHERE_THE_ICON_IS[host.name]} {error}"
                self._tell(plain(f"{paths.DISPLAY_NAME} is running", text, on_click=commands.OpenHelp()))

        start_thread("welcome", show)

    def from_a_notification(self, action: Action) -> None:
        self(action, "notification")

    def _perform(self, action: Action, source: Source) -> None:
        problems = []
        try:
            outcome = self._carry_out(action, source)
            self._say(outcome)
            if isinstance(outcome, outcomes.Spawned) and outcome.pane:  # tmux opens its windows out of sight
                self._say(self._service.send(team_commands.ShowTeammate(outcome.team, outcome.name)))
        except Exception as error:
            log.warning("%s failed: %s", type(action).__name__, error, exc_info=not isinstance(error, TrayError))
            self._tell(
                replace(plain("That did not work", explain(error), on_click=commands.OpenLog()), picture="attention")
            )
            problems.append(Problem(explain(error), remedy="dismiss"))
        finally:
            with self._lock:
                self._under_way.discard(action)
        # Also a row, for a desktop that shows no notifications. The next click clears it.
        self._service.report("click", *problems)

    def _say(self, outcome: outcomes.AnyOutcome | None) -> None:
        if isinstance(outcome, outcomes.Spawned):
            show = team_commands.ShowTeammate(outcome.team, outcome.name)
            self._tell(plain(f"{outcome.name} has started", at_work(outcome), "brief", show))
        elif isinstance(outcome, outcomes.Whereabouts):
            self._tell(replace(plain("Go to terminal", sentence(outcome)), raises=outcome.application))
        elif outcome and needs_telling(outcome):
            is_brief = isinstance(
                outcome, outcomes.ServerStarted | outcomes.Resumption | outcomes.CleanedUp | outcomes.NothingWaits
            )
            self._tell(plain(paths.DISPLAY_NAME, sentence(outcome), "brief" if is_brief else "normal"))

    def _carry_out(self, action: Action, source: Source) -> outcomes.AnyOutcome | None:
        match action:
            case commands.Command():
                return self._service.send(action, source)
            case clicks.WindowOrFile(window, file):
                try:
                    return self._service.send(window)
                except TrayError:
                    return self._service.send(file)
            case clicks.Present(outcome):
                return self._present(outcome)
            case clicks.Acknowledge():
                pass
            case clicks.Misplaced():
                self._tell(
                    plain(
                        "Nothing was done",
                        "What was under the pointer changed just as you clicked. Choose again.",
                        "brief",
                    )
                )
            case clicks.Outdated():
                self._tell(plain("Nothing was done", "That notification is out of date. Use the menu.", "brief"))
            case clicks.PopUpMenu():
                if chosen := pop_up(view_of(self._service.snapshot, host.starts_at_login()).rows):
                    self(chosen)
            case clicks.Quit():
                self._leave()
            case _:
                assert_never(action)
        return None

    def _present(self, outcome: outcomes.AnyOutcome) -> outcomes.AnyOutcome | None:
        match outcome:
            case outcomes.RequestToReview(request):
                return self._service.send(clicks.show(request.id))
            case outcomes.CrashReport(key=str(key)):
                return self._service.send(clicks.show(key))
            case outcomes.TeammateToRead(team, name):
                return self._service.send(clicks.show_messages(key_of(team, name)))
            case outcomes.ResultRead(result):
                return self._service.send(commands.OpenWindow("agents", result.session, result=result))
        return outcome
