"""Running a command in a window that another program opens.

tmux, terminals and AppleScript each have their own quoting, and show what they are given to every
user. So they only ever start `opencode-tray _exec FILE`, which asks us for the real command, its
folder and its environment over a private channel.
"""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from ..base import helpers, markers, paths
from ..base.errors import TrayError
from ..state.model import ProcessId
from . import channel
from .environment import clean_environment
from .host import host
from .interface import Launch
from .listener import Listener

_WAIT_SECONDS = 45
# These describe the window, so its own values hold and not the caller's.
_OF_THE_WINDOW = ("TERM", "TMUX", "COLORTERM", "WINDOWID", "VTE_", "KITTY_", "WEZTERM_", "ITERM_", "WT_", "LC_TERM")


def hand_off(launch: Launch, open_window: Callable[[list[str]], object]) -> ProcessId | None:
    address = paths.state_dir() / "handoff" / f"{os.urandom(6).hex()}.json"
    with contextlib.closing(Listener(address)) as listener:
        open_window(host.own_command(helpers.TakeOver(str(address))))
        listener.socket.settimeout(_WAIT_SECONDS)
        try:
            with listener.socket.accept()[0] as connection:
                process = host.identify(int(listener.greet(connection)))
                environment = {**launch.environment, markers.LAUNCH: address.stem}
                channel.send(connection, [list(launch.command), launch.folder, environment])
                return process
        except OSError:
            raise TrayError("The window did not open. Run `opencode-tray doctor`, or use another back end.") from None


def take_over(address: str) -> int:
    """The window's end."""
    command, folder, given = channel.ask(Path(address), os.getpid(), _WAIT_SECONDS)
    environment = {name: value for name, value in given.items() if not name.startswith(_OF_THE_WINDOW)}
    own = clean_environment()
    environment.update({name: value for name, value in own.items() if name.startswith(_OF_THE_WINDOW)})
    if folder:
        os.chdir(folder)
        environment["PWD"] = folder
    return host.become(command, environment)
