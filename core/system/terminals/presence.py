"""Whether the user is at the machine. A terminal keeps the focus when its user walks away."""

import contextlib
import importlib.util
import os
import sys
import time

from msgspec import Struct

from ...base.errors import TrayError
from ..host import host
from . import session_bus, x11
from .context import TerminalContext

AWAY_SECONDS = 30
_SCREEN_SAVERS = (
    "org.gnome.ScreenSaver",
    "org.freedesktop.ScreenSaver",
    "org.xfce.ScreenSaver",
    "org.cinnamon.ScreenSaver",
    "org.mate.ScreenSaver",
)
_MUTTER = "org.gnome.Mutter.IdleMonitor"


class Presence(Struct, frozen=True):
    seconds_since_input: float | None = None  # None if the desktop does not tell
    is_locked: bool = False  # or there is no screen at all


def at_the_desktop() -> Presence:
    """What this process's own desktop tells. Under Wayland, only GNOME answers when it is asked about input."""
    if not importlib.util.find_spec(
        "pystray"
    ):  # installed only for another machine's tray, with no desktop's libraries
        return Presence(is_locked=True)
    context = TerminalContext(os.getpid(), "", dict(os.environ), "", (), (), (), "")
    if host.name == "macos":
        return Presence(_on_macos(context), _is_locked_on_macos())
    if host.name == "windows":
        return Presence(_on_windows(context), _is_locked_on_windows())
    for seconds_since_input in (_on_gnome, _on_x11):
        with contextlib.suppress(TrayError, OSError):
            if (seconds := seconds_since_input(context)) is not None:
                return Presence(seconds, _is_locked(context))
    return Presence(None, _is_locked(context))


def user_is_at(context: TerminalContext) -> bool:
    """Whether there was recent input on an unlocked screen. On macOS and Windows a lock takes the focus anyway."""
    ways = {"linux": (_on_gnome, _on_x11, _at_the_terminal), "macos": (_on_macos,), "windows": (_on_windows,)}
    for seconds_since_input in ways[host.name]:
        with contextlib.suppress(TrayError, OSError):
            if (seconds := seconds_since_input(context)) is not None:
                return seconds < AWAY_SECONDS and not (host.name == "linux" and _is_locked(context))
    return False


def _on_gnome(context: TerminalContext) -> float | None:
    with session_bus.connect(context) as bus:
        if not session_bus.is_owned(bus, _MUTTER):
            return None
        milliseconds = session_bus.call(bus, _MUTTER, "/org/gnome/Mutter/IdleMonitor/Core", f"{_MUTTER}.GetIdletime")
        return int(milliseconds) / 1000


def _on_x11(context: TerminalContext) -> float | None:
    """Seconds since the last input. None under Wayland, where X11 sees only the input to its own programs."""
    is_x11 = context.environment.get("DISPLAY") and not context.environment.get("WAYLAND_DISPLAY")
    return x11.seconds_since_input(context) if is_x11 else None


def _at_the_terminal(context: TerminalContext) -> float | None:
    """Seconds since the terminal device was read, as `w` tells it. Linux moves that time in steps of 8 seconds."""
    return time.time() - os.stat(context.tty).st_atime if context.tty else None  # noqa: PTH116


def _is_locked(context: TerminalContext) -> bool:
    with contextlib.suppress(TrayError), session_bus.connect(context) as bus:
        # Only those that run, since a call to another would start its program.
        for name in session_bus.owned_names(bus).intersection(_SCREEN_SAVERS):
            if _says_it_is_active(bus, name):
                return True
    return False


def _says_it_is_active(bus: object, name: str) -> bool:
    from jeepney import DBusErrorResponse

    with contextlib.suppress(DBusErrorResponse, TimeoutError):  # GNOME has the freedesktop name, but not this call
        return bool(session_bus.call(bus, name, "/" + name.replace(".", "/"), f"{name}.GetActive"))
    return False


def _on_macos(_context: TerminalContext) -> float | None:
    import Quartz

    hardware = Quartz.kCGEventSourceStateHIDSystemState
    return float(Quartz.CGEventSourceSecondsSinceLastEventType(hardware, Quartz.kCGAnyInputEventType))


def _is_locked_on_macos() -> bool:
    import Quartz

    session = Quartz.CGSessionCopyCurrentDictionary()  # None outside a desktop
    return not session or bool(session.get("CGSSessionScreenIsLocked"))


def _is_locked_on_windows() -> bool:
    if sys.platform != "win32":
        raise NotImplementedError
    from ..windows import lock_screen

    return lock_screen.is_locked()


def _on_windows(_context: TerminalContext) -> float | None:
    if sys.platform != "win32":
        raise NotImplementedError
    from ..windows import top_windows

    return top_windows.seconds_since_input()
