"""The back ends. Each only decides how the user sees a teammate."""

from pathlib import Path

from ..base import markers
from ..base.errors import BadInput, TrayError
from ..opencode import credentials, desktop
from ..state.team_orders import BACKENDS
from ..system import finding, process, terminal_choice, tmux, windowing
from ..system.host import host
from ..system.interface import Launch
from . import roster
from .records import Record

_PLACES: dict[str, windowing.WindowKind] = {"terminal": "terminal", "tmux": "tmux"}


def resolve(backend: str) -> str:
    """The back end to use, once it is known to be there."""
    match backend:
        case "auto":
            return windowing.best_place() or "headless"
        case "tmux":
            tmux.command(None)
        case "terminal" | "windows_terminal":
            if not terminal_choice.any_can_open():
                raise TrayError("No terminal window can be opened here. Use the tmux or headless back end.")
            return "terminal"
        case "desktop":
            desktop.find()
        case _ if backend != "headless":
            raise BadInput(f"{backend[:80]!r} is not a back end. Use {', '.join(BACKENDS)}.")
    return backend


def backend_type(backend: str) -> str:
    """Its name in config.json."""
    return "windows_terminal" if backend == "terminal" and host.name == "windows" else backend


def has_window(record: Record) -> bool:
    window = record.window
    return bool(window and process.is_running(window.process) and (not window.pane or tmux.is_ours(window.pane)))


def open_viewer(record: Record) -> Record:
    if record.backend == "desktop":
        desktop.open_on(record.directory, record.session, record.generation)
        return record
    environment = {**finding.environment_for(Path(record.program)), **credentials.as_environment(record.password)}
    environment[markers.TEAMMATE] = f"{record.team}/{record.name}/{record.url.rpartition(':')[2]}"
    launch = Launch(
        [record.program, *record.api.viewer_arguments(record.session, record.directory)], record.directory, environment
    )
    place = _PLACES.get(record.backend) or windowing.best_place()
    window = windowing.open_window(launch, place, f"opencode-{record.team}", record.name)
    record = record.saved(window=window, reopen_window=False)
    roster.update(record.team, record.name, pane=window.pane.id if window.pane else "")
    return record


def close_viewer(record: Record) -> None:
    """Desktop is shared by everything that the user does in it, and is never ended."""
    if record.window and (viewer := record.window.process):
        family = [viewer, *process.descendants_of(viewer)]
        if record.window.pane:
            tmux.close(record.window.pane)
        process.end(family)
