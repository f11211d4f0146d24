"""Taking the user to an instance's terminal, and opening a viewer for a server that has none."""

from ..base.errors import TrayError
from ..opencode import binary, credentials, desktop
from ..state import observations as seen
from ..state import outcomes, views
from ..state.events import name_of
from ..state.model import Instance, ProcessId
from ..state.trees import fold
from ..system import finding, windowing
from ..system.interface import Launch
from ..system.process import is_running
from ..watch.engine import Engine
from .team_commands import ShowTeammate
from .team_helper import in_a_helper


def focus(engine: Engine, instance: Instance, session: str | None) -> outcomes.AnyOutcome:
    if instance.teammate:
        return in_a_helper(ShowTeammate(instance.teammate.team, instance.teammate.name))
    if "desktop" in (instance.kind, instance.supervisor):
        desktop.open_desktop()
        return outcomes.DesktopOpened()
    trees = sorted(fold(instance.sessions), key=lambda tree: (tree.id == session, bool(tree.requests), tree.is_active))
    session, directory = (trees[-1].id, trees[-1].info.directory) if trees else (None, instance.directory)
    for pid in views.windowed_pids(engine.snapshot, instance, directory):
        if shown := windowing.bring_up(pid):
            return shown
    viewer = engine.private(instance.key).viewers.get(session)
    if not is_running(viewer):
        viewer = _open_viewer(engine, instance, session, directory)
        engine.post(seen.ViewerOpened(instance.key, session, viewer))
        engine.settled()
    return (windowing.bring_up(viewer.pid) if viewer else None) or outcomes.WindowShown("left_open")


def _open_viewer(engine: Engine, instance: Instance, session: str | None, directory: str | None) -> ProcessId | None:
    api, origin = engine.api(instance.key), engine.private(instance.key).origin
    if not api or not instance.url:
        raise TrayError(
            f"Its window is out of our reach and it has no port for a viewer. Look in {instance.directory}."
        )
    program = origin.program if origin else binary.find()
    secret = credentials.as_environment(api.endpoint.password, api.endpoint.username)
    command = [str(program), *api.viewer_arguments(session, directory)]
    launch = Launch(command, instance.directory, {**finding.environment_for(program), **secret})
    return windowing.open_window(launch, windowing.best_place(), "opencode", name_of(instance, directory)).process
