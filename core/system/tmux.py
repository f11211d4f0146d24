"""Controlling tmux. We know a pane by its id and our own tag, since a restarted tmux reuses ids."""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ..base.errors import TrayError
from ..base.text import clip, one_line
from ..state.model.internals import TmuxPlace
from . import finding, programs

_TAG, _OUR_SESSION = "@opencode_tray", "@opencode_tray_session"
# The user's own panes have no tag, and are known by this.
_MARK = "#{pid}:#{start_time}:#{pane_id}:#{pane_pid}"


class Pane(Struct, frozen=True):
    socket: str
    id: str
    tag: str = ""


class PaneState(Struct, frozen=True):
    pid: int  # of the program that it was opened with
    is_dead: bool
    foreground: str  # the name of the program that has its keyboard


def is_installed() -> bool:
    return finding.find("tmux") is not None


def command(socket: str | None, *arguments: str | None) -> list[str]:
    """Build a tmux command line. A None argument separates two commands, which tmux then runs as one step."""
    program = finding.find("tmux")
    if not program:
        raise TrayError("tmux was not found. Install it, or use the terminal or headless back end.")
    # tmux takes an argument that ends in ; as the end of a command.
    escaped = [";" if each is None else f"{each[:-1]}\\;" if each.endswith(";") else each for each in arguments]
    return [program, "-u", *(["-S", socket] if socket else []), *escaped]


def _run(socket: str | None, *arguments: str | None) -> str:
    try:
        done = programs.run(command(socket, *arguments))
    except subprocess.TimeoutExpired:
        raise TrayError("tmux did not answer. Check it with `tmux ls`.") from None
    if done.returncode:
        raise TrayError(f"tmux said: {clip(one_line(done.stderr), 200)}. Check it with `tmux ls`.")
    return done.stdout.rstrip("\n")


def _rows(socket: str | None, *arguments: str) -> list[list[str]]:
    try:
        return [line.split(" ") for line in _run(socket, *arguments).splitlines()]
    except TrayError:
        return []


def place_of(environment: Mapping[str, str]) -> TmuxPlace | None:
    """The tmux server, session and pane of the process with that environment."""
    mark, _, session = _pane_property(environment, f"{_MARK} #{{session_name}}").partition(" ")
    return TmuxPlace(socket_in(environment), session, environment["TMUX_PANE"], mark) if session.strip() else None


def pane_at(place: TmuxPlace) -> PaneState | None:
    """The state of a place's pane. None if it has gone, or has been given another program since."""
    fields = f"{_MARK} #{{pane_pid}} #{{pane_dead}} #{{pane_current_command}}"
    rows = _rows(place.socket, "list-panes", "-a", "-F", fields) if place.pane_mark else []
    states = (PaneState(int(row[1]), row[2] == "1", " ".join(row[3:])) for row in rows if row[0] == place.pane_mark)
    return next(states, None)


@contextlib.contextmanager
def remaining_on_exit(place: TmuxPlace) -> Iterator[None]:
    """Keep a pane if its program ends during the block. Before tmux 3.0 a pane has no options, and closes."""
    option = ("-p", "-t", place.pane, "remain-on-exit")
    before = _rows(place.socket, "show-options", "-qv", *option)
    _rows(place.socket, "set-option", *option, "on")
    try:
        yield
    finally:
        _rows(place.socket, "set-option", *((*option, before[0][0]) if before else ("-u", *option)))


def respawn(place: TmuxPlace, pane_command: Sequence[str]) -> None:
    """Run a command in a dead pane. tmux refuses if anything runs there."""
    _run(place.socket, "respawn-pane", "-t", place.pane, *pane_command)


def split(place: TmuxPlace, pane_command: Sequence[str]) -> None:
    """Run a command in the upper part of a pane's room. The pane keeps the keyboard, and gets the room back."""
    _run(place.socket, "split-window", "-d", "-b", "-l", "85%", "-t", place.pane, *pane_command)


def pane_title_of(environment: Mapping[str, str]) -> str:
    """The title of the pane of the process with that environment."""
    return _pane_property(environment, "#{pane_title}")


def socket_in(environment: Mapping[str, str]) -> str:
    return environment.get("TMUX", "").rsplit(",", 2)[0]


def _pane_property(environment: Mapping[str, str], fact: str) -> str:
    socket, pane = socket_in(environment), environment.get("TMUX_PANE")
    words = _rows(socket, "display-message", "-p", "-t", pane, fact) if socket and pane else []
    return " ".join(words[0]) if words else ""


def open_window(session: str | TmuxPlace, title: str, window_command: Sequence[str]) -> Pane:
    """Open a window in the background. Given only a session name, it prefers the caller's own tmux session."""
    server = session.socket if isinstance(session, TmuxPlace) and Path(session.socket).parent.is_dir() else None
    is_exact, session = (True, session.session) if isinstance(session, TmuxPlace) else (False, session)
    name = re.sub("[.:]", "_", clip(one_line(title), 30)).replace("#", "##")  # tmux 3.7 refuses those two
    common = ["-d", "-P", "-F", "#{pane_id} #{socket_path}", "-n", name]
    is_here = os.environ.get("TMUX") and os.environ.get("TMUX_PANE") and not is_exact
    here = _rows(None, "display-message", "-p", "-t", os.environ["TMUX_PANE"], "#{session_id}") if is_here else []
    target = here[0][0] if here and here[0][0] else f"={session}"
    new_window = ["new-window", *common, "-t", f"{target}:", *window_command]
    new_session = ["new-session", *common, "-s", session.replace("#", "##"), "-x", "160", "-y", "48", *window_command]
    # In the same step, or the user's own option would end the session at once.
    kept = [*new_session, None, "set-option", "destroy-unattached", "off", None, "set-option", _OUR_SESSION, "1"]
    made = _first_that_works(server, [new_window, kept] * 3)  # others may be creating the same session
    pane_id, _, socket = made.partition(" ")
    pane = Pane(socket, pane_id, os.urandom(8).hex())
    on_it = ("set-option", "-w", "-t", pane.id)
    try:
        _run(socket, *on_it, _TAG, pane.tag, None, *on_it, "remain-on-exit", "off")
    except TrayError:
        raise TrayError("tmux closed the window at once, as with exit-unattached on. Attach to tmux first.") from None
    return pane


def _first_that_works(socket: str | None, attempts: Sequence[Sequence[str | None]]) -> str:
    for arguments in attempts[:-1]:
        with contextlib.suppress(TrayError):
            return _run(socket, *arguments)
    return _run(socket, *attempts[-1])


def has_a_client() -> bool:
    return bool(_rows(None, "list-clients"))


def is_ours(pane: Pane) -> bool:
    return [pane.id, pane.tag] in _rows(pane.socket, "list-panes", "-a", "-F", f"#{{pane_id}} #{{{_TAG}}}")


def close(pane: Pane) -> None:
    if is_ours(pane):
        _rows(pane.socket, "kill-pane", "-t", pane.id)


def close_unless_in_view(pane: Pane, note: str) -> None:
    """Close a pane. One that is in view shows the note instead, or the user's keys would go to another window."""
    if is_ours(pane) and client_on(pane)[0]:
        hold = 'printf "%s Ctrl+C closes this window.\\n" "$1"; exec cat >/dev/null'
        _rows(pane.socket, "respawn-pane", "-k", "-t", pane.id, "/bin/sh", "-c", hold, "sh", note)
    else:
        close(pane)


def pane_running(socket: str | None, pids: Collection[int]) -> Pane | None:
    rows = _rows(socket, "list-panes", "-a", "-F", "#{pane_id} #{pane_pid} #{socket_path}")
    return next((Pane(" ".join(path), pane_id) for pane_id, pid, *path in rows if int(pid) in pids), None)


def client_on(pane: Pane) -> tuple[int | None, bool | None, str]:
    """The PID of the last used client whose keys go to the pane, whether its terminal has the focus, and the title."""
    return _client_where(pane.socket, "#{pane_id}", [pane.id])


def client_typing_to(socket: str | None, pids: Collection[int]) -> tuple[int | None, bool | None, str]:
    """As `client_on`, for the pane that runs one of these processes."""
    return _client_where(socket, "#{pane_pid}", list(map(str, pids)))


def _client_where(socket: str | None, fact: str, values: Collection[str]) -> tuple[int | None, bool | None, str]:
    fields = f"#{{client_activity}} #{{client_pid}} {fact} #{{focus-events}} #{{client_flags}} #{{pane_title}}"
    clients = [row for row in _rows(socket, "list-clients", "-F", fields) if row[2] in values]
    if not clients:
        return None, None, ""
    _, pid, _, is_told, flags, *title = max(clients, key=lambda client: int(client[0]))
    return int(pid), "focused" in flags.split(",") if is_told == "1" else None, " ".join(title)


def title_of_the_pane_running(socket: str | None, pids: Collection[int]) -> str:
    rows = _rows(socket, "list-panes", "-a", "-F", "#{pane_pid} #{pane_title}")
    return next((" ".join(words) for pid, *words in rows if pid in map(str, pids)), "")


def show(pane: Pane, may_switch: Callable[[int], bool] | None = None) -> int | None:
    """Bring the pane up in a client and return that client's PID. None if there is no client.

    A window can be in several sessions, as in a group. A client of any of those stays in its own.
    With `may_switch`, only a client whose PID passes is taken, and with no such client nothing is selected.
    """
    fields = f"#{{pane_id}} #{{session_id}} #{{window_id}} #{{{_OUR_SESSION}}}"
    rows = (line.split(" ") for line in _run(pane.socket, "list-panes", "-a", "-F", fields).splitlines())
    holders = {row[1]: (row[2], any(row[3:])) for row in rows if row[0] == pane.id}
    if not holders:
        raise TrayError("tmux no longer has its pane. Look for it with `tmux list-panes -a`.")
    clients = _rows(pane.socket, "list-clients", "-F", "#{session_id} #{client_activity} #{client_pid} #{client_name}")
    if may_switch and not (clients := [each for each in clients if may_switch(int(each[2]))]):
        return None
    client = max(clients, key=lambda client: (client[0] in holders, int(client[1])), default=None)
    session = client[0] if client and client[0] in holders else next(iter(holders))
    window, we_made_it = holders[session]
    _run(pane.socket, "select-window", "-t", f"{session}:{window}", None, "select-pane", "-t", pane.id)
    if not client:
        return None
    if client[0] != session:
        if (
            we_made_it
        ):  # or the user's terminal would close with our last window, instead of going back to their session
            _run(pane.socket, "set-option", "-t", session, "detach-on-destroy", "off")
        _run(pane.socket, "switch-client", "-c", client[3], "-t", session)
    return int(client[2])
