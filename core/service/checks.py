"""What `doctor` looks at, apart from what the icon and the window need."""

from collections.abc import Iterator

from ..base import config, helpers, paths
from ..base.checks import Check, require
from ..base.errors import TrayError
from ..base.files import write_atomically
from ..opencode import binary, desktop, generations
from ..opencode.v1 import plugin
from ..state import outcomes
from ..system import finding, terminal_choice, tmux, windowing
from ..system.environment import clean_environment
from ..system.host import host
from ..system.interface import Launch
from ..watch.team_files import read_members
from . import control
from .memory import tray_was_killed
from .spending import check_the_room


def vital() -> Iterator[Check]:
    yield Check("OpenCode", _opencode, is_vital=True)
    yield Check("Settings", _settings, is_vital=True)
    yield Check("State folder", _state, is_vital=True)
    yield Check("Teammates", _teams, is_vital=True)


def optional() -> Iterator[Check]:
    yield Check("Tray", _tray)
    yield Check("Database", check_the_room)
    yield from host.checks()
    yield Check("Terminal", _terminal)
    if host.is_posix:
        yield Check("tmux", lambda: tmux.command(None)[0])
    yield Check("git", lambda: require(finding.find("git"), "found", "Not found. Install it to use --worktree."))
    yield Check("Desktop", lambda: str(desktop.find()))
    hint = "Not installed. `opencode-tray plugin install` lets you answer 1.x terminals from the tray."
    yield Check("Plugin", lambda: require(plugin.is_installed(), str(plugin.path()), hint))


def trials() -> Iterator[Check]:
    yield Check("Try a terminal", _open_a_terminal, is_vital=True)


def _tray() -> str:
    try:
        status = control.status_of_the_tray()
    except control.NotRunning as error:
        raise TrayError(
            f"It was killed or crashed; see {paths.log_file()}. {error}" if tray_was_killed() else error
        ) from None
    return require(not status["problems"], status["summary"], " ".join(["It runs.", *status["problems"]]))


def _terminal() -> str:
    if chosen := next(terminal_choice.candidates(), None):
        return chosen.name
    raise TrayError("None can be opened here. Name one as terminal.program in the settings, or use tmux.")


def _open_a_terminal() -> str:
    failures: list[str] = []
    hello = Launch(host.own_command(helpers.SayHello()), None, clean_environment())
    name, process = windowing.open_terminal(hello, failures.append)
    arrival = windowing.bring_up(process.pid) if process else None
    reach = "can reach its windows"
    if not isinstance(arrival, outcomes.WindowShown):
        reach = "cannot reach all of its windows, and will say where an agent is"
    return " ".join([f"opened {name}. Go to terminal {reach}.", *failures])


def _opencode() -> str:
    program = binary.find()
    if version := binary.version_of(program):
        age = " It is too old for its sessions to be followed; upgrade it." * generations.of_version(version).is_too_old
        return f"{version} at {program}" + (f".{age}" if age else "")
    raise TrayError(f"{program} does not run. Install it again, with npm's install scripts allowed.")


def _settings() -> str:
    if mistakes := config.load()[1]:
        raise TrayError(" ".join(mistake.text for mistake in mistakes))
    return f"{paths.config_file()}{'' if paths.config_file().exists() else ' (none, so the defaults)'}"


def _state() -> str:
    write_atomically(trial := paths.state_dir() / "doctor.tmp", b"trial")
    trial.unlink()
    return str(paths.state_dir())


def _teams() -> str:
    members, problems = read_members()
    if problems:
        raise TrayError(" ".join(problem.text for problem in problems))
    return f"{len(members)} in {paths.teams_root()}"
