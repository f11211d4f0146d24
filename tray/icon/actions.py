"""What a click does. Each runs on a thread of its own, and a failure says why."""

import logging
import re
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from ...core.base import config, paths
from ...core.base.errors import TrayError, explain
from ...core.base.problems import Problem
from ...core.base.text import folder_name
from ...core.base.threads import start_thread
from ...core.opencode import desktop
from ...core.recovery import report
from ...core.service.commands import Commands
from ...core.service.replies import ALREADY_ANSWERED
from ...core.state import views
from ...core.state.events import name_of
from ...core.system import autostart, opener, programs
from ...core.teams.roles import ROLES
from ...core.watch.engine import Engine
from .. import window as dialogs
from .menu.build import View
from .menu.requests import wider_pattern
from .menu.rows import Action
from .notify.notice import Notice, plain

# The monitor's own commands. Their effect shows by itself, but for those that are also in _SPOKEN.
_COMMANDS = ("decide", "start", "stop", "restart", "resume", "focus", "browser", "dismiss", "cleanup", "mute")
_SPOKEN = ("start", "resume", "cleanup", "quick_teammate")
_WORTH_SAYING = re.compile(
    f"{re.escape(ALREADY_ANSWERED)}|No tmux client|was kept|not answered yet|nothing was sent|yourself"
)
log = logging.getLogger(__name__)


class Actions:
    def __init__(
        self, engine: Engine, commands: Commands, tell: Callable[[Notice], None], leave: Callable[[], None]
    ) -> None:
        self._engine, self._commands, self._tell = engine, commands, tell
        self.quit = leave
        self._under_way: set[Action] = set()
        self._lock = threading.Lock()

    def __call__(self, action: Action) -> None:
        with self._lock:
            if action in self._under_way:  # a double click
                return
            self._under_way.add(action)
        start_thread("action", lambda: self._perform(action))

    def _perform(self, action: Action) -> None:
        problems = []
        try:
            said = getattr(self._commands if action.name in _COMMANDS else self, action.name)(*action.arguments)
            if said and (action.name in _SPOKEN or _WORTH_SAYING.search(said)):
                self._tell(plain("OpenCode", said, "low"))
        except Exception as error:
            log.warning("%s failed: %s", action.name, error, exc_info=not isinstance(error, TrayError))
            self._tell(plain("That did not work", explain(error)))
            problems.append(Problem(explain(error)))
        finally:
            self._under_way.discard(action)
        # Also a row, for a desktop that shows no notifications. The next click clears it.
        self._engine.report("click", *problems)

    def answer(self, request_id: str, option: str) -> str:
        return self._commands.answer(request_id, [[option]])

    def review(self, request_id: str) -> str | None:
        if found := views.find_request(self._engine.snapshot, request_id):
            instance, tree, request = found
            name = name_of(instance, tree.info.directory)
            reply = dialogs.ask(
                "request", name=name, request=msgspec.to_builtins(request), always=wider_pattern(request)
            )
            if isinstance(reply, list):
                return self._commands.answer(request_id, reply)
            return reply and self._commands.decide(request_id, reply)
        return ALREADY_ANSWERED

    def details(self, pid: int) -> None:
        path = report.latest(pid)
        try:
            dialogs.ask("report", text=path.read_text(encoding="utf-8"))
        except TrayError:
            opener.open_text_file(path)

    def desktop(self, directory: str | None) -> None:
        desktop.open_desktop(desktop.link(directory) if directory else None)

    def new_teammate(self) -> None:
        dialogs.ask("teammate", projects=self._engine.snapshot.recent_projects)

    def quick_teammate(self, directory: str, role: str) -> str:
        team = re.sub(r"[^A-Za-z0-9_-]+", "-", folder_name(directory)).strip("-")[:64] or "team"
        taken = {each.teammate.name for each in self._engine.snapshot.members if each.teammate.team == team}
        name = next(name for n in range(1, len(taken) + 2) if (name := role + f"-{n}" * (n > 1)) not in taken)
        options = {"team": team, "dir": directory, "template": role, "prompt": ROLES[role].default_task}
        return programs.run_own("spawn", name, *(f"--{key}={value}" for key, value in options.items()))

    def team(self, verb: str, team: str, name: str) -> str:
        return programs.run_team_command(verb, team, name)

    def message(self, team: str, name: str) -> None:
        dialogs.ask("message", team=team, name=name)

    def menu_window(self, view: View) -> None:
        chosen: Any = dialogs.ask("menu", rows=msgspec.to_builtins(view.rows))
        if chosen:
            self(Action(chosen["name"], tuple(chosen["arguments"])))

    def toggle_autostart(self) -> None:
        autostart.switch(not autostart.is_on())

    def settings(self) -> None:
        opener.open_text_file(config.ensure_file())

    def log(self) -> None:
        opener.open_text_file(paths.log_file())
