"""tmux and zellij."""

import contextlib

import psutil

from ...base.errors import TrayError
from ...state.messages.outcomes import NoTmuxClient
from .. import confinement, tmux
from ..host import host
from ..inspection import UNREADABLE, environment_of
from .context import TerminalContext
from .entries import Client


def _tmux_socket(context: TerminalContext) -> str | None:
    """Find the tmux socket in the pane's unconfined processes, or else at the server. A confined one is not trusted."""
    free = [pid for pid in reversed(context.inside) if not confinement.of(pid).limits]
    sockets = [tmux.socket_in(environment_of(pid)) for pid in free]
    if not free and not confinement.of(context.owners[0]).limits:
        with contextlib.suppress(*UNREADABLE):
            sockets = [str(each.laddr) for each in psutil.Process(context.owners[0]).net_connections("unix")]
    return next(filter(None, sockets), None)


def tmux_pane_of(context: TerminalContext) -> tmux.Pane:
    if pane := tmux.pane_running(_tmux_socket(context), context.inside):
        return pane
    raise TrayError("tmux does not list its pane. Look for it with `tmux list-panes -a`.")


def select_in_tmux(context: TerminalContext) -> Client | NoTmuxClient:
    pane = tmux_pane_of(context)
    pid = tmux.show(pane)
    return Client(pid, shows_the_pane=True) if pid else NoTmuxClient(pane.socket, pane.id)


def look_in_tmux(context: TerminalContext) -> Client:
    pid, has_focus, title = tmux.client_typing_to(_tmux_socket(context), context.inside)
    return Client(pid, pid is not None, has_focus, title=title)


def title_in_tmux(context: TerminalContext) -> str:
    return tmux.title_of_the_pane_running(_tmux_socket(context), context.inside)


def _zellij(context: TerminalContext, *action: str) -> str:
    return context.run("zellij", "--session", context.environment.get("ZELLIJ_SESSION_NAME", ""), "action", *action)


def select_in_zellij(context: TerminalContext) -> Client:
    with contextlib.suppress(TrayError):  # before 0.44.1 there is no such action
        _zellij(context, "focus-pane-id", f"terminal_{context.environment.get('ZELLIJ_PANE_ID')}")
    return look_in_zellij(context)


def look_in_zellij(context: TerminalContext) -> Client:
    panes = [line.split()[1:2] for line in _zellij(context, "list-clients").splitlines()[1:]]
    pid = _zellij_client(context) if panes else None
    shows_the_pane = [f"terminal_{context.environment.get('ZELLIJ_PANE_ID')}"] in panes
    return Client(pid, shows_the_pane, session=context.environment.get("ZELLIJ_SESSION_NAME", ""))


def _zellij_client(context: TerminalContext) -> int | None:
    """Guess the client's PID, which zellij does not tell: the one that names the session, or the only one."""
    clients = {}
    for process in psutil.process_iter():
        with contextlib.suppress(*UNREADABLE):
            if process.name() == "zellij" and host.is_the_users(process) and host.tty_of(process):
                clients[process.pid] = process.cmdline()
    named = [pid for pid, words in clients.items() if context.environment.get("ZELLIJ_SESSION_NAME") in words]
    return next(iter(named or (clients if len(clients) == 1 else ())), None)
