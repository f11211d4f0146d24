"""What a front end can ask of the monitor. Each runs on its caller's thread and says what it did."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from ..base.errors import BadInput, TrayError
from ..base.text import clock
from ..opencode import binary, credentials, desktop, server
from ..opencode.api import Api
from ..recovery.leftovers import Leftovers
from ..recovery.restart import Restarter
from ..recovery.resume import Resumer
from ..state import observations as seen
from ..state import views
from ..state.events import name_of
from ..state.model import Instance
from ..state.trees import fold
from ..system import opener, programs, stops, windowing
from ..system.handoff import Job
from ..system.process import is_running
from ..watch.engine import Engine
from ..watch.monitor import Monitor
from .replies import Replies, refuse_agents

# A PID from the command line, or an instance's key from the menu.
Target = int | str
_REPLIES = ("decide", "answer")
_OTHERS = ("status", "stop", "restart", "resume", "focus", "dismiss", "cleanup", "mute")
# Far enough away to mean "until I say".
FOREVER = 253_370_764_800.0


class Commands:
    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        self._engine, self._monitor = engine, monitor
        self.restarter = Restarter(engine, monitor)
        self.resumer = Resumer(engine, monitor, self.restarter)
        self.leftovers = Leftovers(engine, monitor)
        replies = Replies(engine, monitor)
        self.decide, self.answer = replies.decide, replies.answer
        self.resume, self.cleanup = self.resumer.resume, self.leftovers.clean_up

    def dispatch(self, command: str, arguments: Mapping[str, Any], caller: Callable[[], int | None]) -> Any:
        """For another process."""
        if command in _REPLIES:
            refuse_agents(caller(), [each.pid for each in self._engine.snapshot.instances.values()])
        elif command not in _OTHERS:
            raise TrayError(f"The running tray does not know {command[:40]!r}. Quit it and start this version.")
        self._engine.wait_until(lambda state: state.scanned, 5)
        return getattr(self, command)(**arguments)

    def status(self) -> dict[str, Any]:
        return views.status_document(self._engine.snapshot)

    def _instance(self, target: Target, or_ended: bool = False) -> Instance:
        self._monitor.scan()
        state = self._engine.settled()
        dead = [each.instance for each in reversed(state.ended)] if or_ended else []
        if found := next((each for each in (*state.instances.values(), *dead) if target in (each.key, each.pid)), None):
            return found
        subject = f"PID {target} is not an OpenCode instance" if isinstance(target, int) else "That instance has gone"
        raise BadInput(f"{subject}. `opencode-tray status` lists the instances.")

    def _api(self, instance: Instance) -> Api | None:
        dossier = self._monitor.dossier(instance.key)
        return dossier.api if dossier and instance.url else None

    def start(self, folder: str) -> str:
        started = server.start_plain(folder, None)
        self._monitor.scan()
        self._engine.settled()
        return started.announcement

    def stop(self, target: Target) -> str:
        instance = self._instance(target)
        if instance.kind == "desktop" or not instance.process:
            raise BadInput(f"{name_of(instance)} cannot be stopped from here. Quit it where it runs.")
        stops.stop(instance.process, "stop")
        self._engine.wait_until(lambda state: instance.key not in state.instances, 2)
        return f"Stopped {name_of(instance)} (PID {instance.pid})."

    def restart(self, target: Target, resume: bool = False) -> str:
        new = self.restarter.restart(self._instance(target, or_ended=True))
        cut_off = [each.id for each in self._engine.settled().interrupted if resume and each.host_key == new.key]
        outcomes = dict.fromkeys(map(self._resume_if_still_cut_off, cut_off))
        shown = windowing.bring_up(new.pid) if new.kind == "tui" and new.pid else None
        return " ".join(filter(None, [f"Restarted {name_of(new)} as PID {new.pid}.", *outcomes, shown]))

    def _resume_if_still_cut_off(self, session: str) -> str:
        return self.resume(session) if any(each.id == session for each in self._engine.settled().interrupted) else ""

    def focus(self, target: Target, session: str | None = None) -> str:
        instance = self._instance(target)
        if instance.teammate:
            return programs.run_team_command("open", instance.teammate.team, instance.teammate.name)
        if "desktop" in (instance.kind, instance.supervisor):
            desktop.open_desktop()
            return "Opened OpenCode Desktop."
        trees = sorted(
            fold(instance.sessions), key=lambda tree: (tree.id == session, bool(tree.requests), tree.is_active)
        )
        session, directory = (trees[-1].id, trees[-1].info.directory) if trees else (None, instance.directory)
        for pid in views.windowed_pids(self._engine.snapshot, instance, directory):
            if done := windowing.bring_up(pid):
                return done
        return self._open_viewer(instance, session, directory)

    def _open_viewer(self, instance: Instance, session: str | None, directory: str | None) -> str:
        api, dossier = self._api(instance), self._monitor.dossier(instance.key)
        if not api or not dossier:
            raise TrayError(
                f"Its window is out of our reach and it has no port for a viewer. Look in {instance.directory}."
            )
        viewer = dossier.viewers.get(session)
        if not is_running(viewer):
            program = dossier.origin.program if dossier.origin else binary.find()
            secret = credentials.as_environment(api.endpoint.password, api.endpoint.username)
            command = [str(program), *api.viewer_arguments(session, directory)]
            job = Job(command, instance.directory, {**programs.environment_for(program), **secret})
            viewer = windowing.open_window(
                job, windowing.best_place(), "opencode", name_of(instance, directory)
            ).process
            dossier.viewers[session] = viewer
        return (viewer and windowing.bring_up(viewer.pid)) or "Its viewer is open."

    def browser(self, target: Target) -> str:
        instance = self._instance(target)
        api = self._api(instance)
        url = api.browser_url() if api else instance.url
        if not url:
            raise BadInput(f"{name_of(instance)} has no port. Start OpenCode with --port to use a browser.")
        opener.open_address(url, is_secret=url != instance.url)
        return f"Opened {instance.url}."

    def dismiss(self, subject: Target | None = None) -> str:
        if isinstance(subject, int):
            subject = self._instance(subject, or_ended=True).key
        self._engine.post(seen.Dismissed(subject))
        self._engine.settled()
        return "Dismissed."

    def mute(self, seconds: float) -> str:
        until = min(time.time() + seconds, FOREVER) if seconds else None
        self._engine.post(seen.Muted(until))
        self._engine.settled()
        if not until:
            return "Notifications are on."
        return f"Notifications are off until {'you turn them on' if until == FOREVER else clock(until)}."
