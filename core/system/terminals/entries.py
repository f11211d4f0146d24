"""The types in table.py: multiplexers, terminals and desktops. Any of their functions may raise TrayError."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Struct

from ...base.errors import TrayError
from ...state.messages.outcomes import NoTmuxClient, Obstacle
from .context import TerminalContext

Shape = TypeVar("Shape")


def unknown(_context: TerminalContext) -> None:
    return None


class Client(Struct, frozen=True):
    """The process through which the user sees a multiplexer."""

    pid: int | None  # None if we cannot tell which
    shows_the_pane: bool
    # For a desktop that does not tell, what its terminal has told it.
    has_focus: bool | None = None
    session: str = ""
    title: str = ""  # of the pane, if the same look tells


class Multiplexer(Struct, frozen=True):
    name: str
    holds: Callable[[TerminalContext], bool]
    select: Callable[[TerminalContext], Client | NoTmuxClient]
    look: Callable[[TerminalContext], Client]
    title: Callable[[TerminalContext], str | None] = unknown  # of the pane


class Tab(Struct, frozen=True):
    """A tab or pane that has been selected."""

    is_in_front: bool = False  # its terminal has raised the window as well
    window_title: str = ""
    windows: int = 1  # how many its terminal has, if that says


class Terminal(Struct, frozen=True):
    name: str
    holds: Callable[[TerminalContext], bool]
    select: Callable[[TerminalContext], Tab | None] = unknown
    # Whether it is the current tab and pane of the terminal's current window. None if that cannot be told.
    is_current: Callable[[TerminalContext], bool | None] = unknown
    # What is in the way if `select` raises NotAllowed.
    obstacle: Obstacle | None = None
    # Its desktop entry. GNOME raises no window for us, but raises an application for a click on a notification.
    application: str = ""


class Window(Struct, frozen=True):
    id: str
    pid: int
    title: str
    has_focus: bool
    wants_attention: bool = False


class Desktop(Struct, frozen=True):
    name: str
    is_here: Callable[[TerminalContext], bool]
    # Lists at least the windows that may be this terminal's.
    windows: Callable[[TerminalContext], list[Window]]
    activate: Callable[[TerminalContext, Window], object]


def parsed(text: str, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise TrayError(f"Its answer is not in a form that we know ({error}).") from None
