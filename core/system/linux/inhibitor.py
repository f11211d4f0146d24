"""Keeping Linux awake: through GNOME's session manager, Plasma's power manager, or else logind.

A desktop drops a hold when the connection that asked for it closes, and logind when its descriptor does. So closing
is the only way in which we release one, and the kernel does that for us if we are killed.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, Literal

from jeepney import DBusErrorResponse
from jeepney.io.blocking import open_dbus_connection
from msgspec import Struct

from ...base import paths
from ...base.errors import TrayError
from ..interface import AWAKE_REASON
from ..terminals.session_bus import address_in, call
from . import swayidle_timer, xfce_timer

assert sys.platform == "linux"

_BUS = "org.freedesktop.DBus"
_DENIALS = (f"{_BUS}.Error.AccessDenied", f"{_BUS}.Error.InteractiveAuthorizationRequired")
_GNOME_SUSPEND = 4  # with 8, for idleness, the screen would not lock
_UNREACHABLE = (OSError, RuntimeError, ValueError)  # what jeepney raises for a bus that is absent, broken or silent


class _Grant(Struct, frozen=True):
    """What logind gives."""

    descriptor: int
    is_weak: bool  # so this logind has a stronger one


class _Method(Struct, frozen=True):
    name: str
    bus: Literal["session", "system"]
    service: str
    # Takes the connection and the service's owner. It returns nothing if the connection is what holds.
    inhibit: Callable[[Any, str], _Grant | None]


def _gnome(bus: Any, owner: str) -> None:
    method = "/org/gnome/SessionManager", "org.gnome.SessionManager.Inhibit"
    call(bus, owner, *method, "susu", paths.DISPLAY_NAME, 0, AWAKE_REASON, _GNOME_SUSPEND)


def _plasma(bus: Any, owner: str) -> None:
    method = "/org/freedesktop/PowerManagement/Inhibit", "org.freedesktop.PowerManagement.Inhibit.Inhibit"
    call(bus, owner, *method, "ss", paths.DISPLAY_NAME, AWAKE_REASON)


def _ask_logind(bus: Any, owner: str, mode: str) -> int:
    method = "/org/freedesktop/login1", "org.freedesktop.login1.Manager.Inhibit"
    descriptor = int(call(bus, owner, *method, "ssss", "sleep", paths.DISPLAY_NAME, AWAKE_REASON, mode).to_raw_fd())
    os.set_inheritable(descriptor, False)  # one that comes through a socket is not closed on exec
    return descriptor


def _logind(bus: Any, owner: str) -> _Grant:
    # From systemd 257, "block" stops the user's own suspend too. Before it, "block" meant what "block-weak" does.
    try:
        return _Grant(_ask_logind(bus, owner, "block-weak"), is_weak=True)
    except DBusErrorResponse as error:
        if error.name != f"{_BUS}.Error.InvalidArgs":
            raise
    return _Grant(_ask_logind(bus, owner, "block"), is_weak=False)


# The best first.
_METHODS = (
    _Method("GNOME's session manager", "session", "org.gnome.SessionManager", _gnome),
    # Not by the freedesktop name: Xfce's power manager has that too, and would keep the screen from locking.
    _Method("Plasma's power manager", "session", "org.kde.Solid.PowerManagement", _plasma),
    _Method("logind", "system", "org.freedesktop.login1", _logind),
)


class _Hold(Struct, frozen=True):
    method: _Method
    owner: str  # which changes when the service restarts
    grant: _Grant | None


class BusInhibitor:
    def __init__(self) -> None:
        self._addresses = {"session": address_in(os.environ), "system": "SYSTEM"}
        self._connections: dict[str, Any] = {}
        self._held: _Hold | None = None
        self._denied: set[tuple[str, str]] = set()  # each denial is a line in the system's log, so we ask only once
        self._xfce, self._swayidle = xfce_timer.XfceTimer(), swayidle_timer.SwayidleTimer()

    def hold(self) -> str:
        held = self._hold_through_the_best()
        if held.grant:  # logind, which lets the user's own programs suspend
            self._hold_off_the_timers(held.owner, held.grant)
        return held.method.name

    def _hold_off_the_timers(self, logind: str, grant: _Grant) -> None:
        block = functools.partial(_ask_logind, self._connections["system"], logind, "block")
        try:
            self._swayidle.hold_off(block if grant.is_weak else None)
            if session := self._connections.get("session"):
                self._xfce.hold_off(session)
        except (DBusErrorResponse, *_UNREACHABLE) as error:
            raise TrayError(f"The desktop's own sleep timer could not be checked or held off: {error}") from None

    def _hold_through_the_best(self) -> _Hold:
        """Hold through the best service that runs now. An earlier hold is let go only once the new one stands."""
        complaint = "Neither GNOME, Plasma nor logind runs here, so nothing keeps this machine awake. If it sleeps "
        complaint += "by itself, turn that off while agents work."
        for method in _METHODS:
            if not (owner := self._owner_of(method)):
                continue
            if self._held and (self._held.method, self._held.owner) == (method, owner):
                return self._held
            if (method.service, owner) not in self._denied and (taken := self._take(method, owner)):
                return taken
            complaint = f"{method.service} grants no hold, as to a login over SSH, so nothing keeps this machine "
            complaint += "awake. If it sleeps by itself, start the tray from its desktop."
        self._replace_the_hold(None)
        raise TrayError(complaint)

    def release(self) -> None:
        self._replace_the_hold(None)
        for bus in list(self._connections):
            self._disconnect(bus)
        self._denied.clear()

    def _owner_of(self, method: _Method) -> str | None:
        """The service's unique name. A call to its well-known name would start it, even on another desktop."""
        try:
            if method.bus not in self._connections:
                self._connections[method.bus] = open_dbus_connection(self._addresses[method.bus], enable_fds=True)
            lookup = _BUS, "/org/freedesktop/DBus", f"{_BUS}.GetNameOwner"
            return str(call(self._connections[method.bus], *lookup, "s", method.service))
        except DBusErrorResponse:
            pass
        except TimeoutError:  # a slow bus has dropped nothing
            return self._held.owner if self._held and self._held.method == method else None
        except _UNREACHABLE:
            self._disconnect(method.bus)
        return None

    def _take(self, method: _Method, owner: str) -> _Hold | None:
        try:
            self._replace_the_hold(_Hold(method, owner, method.inhibit(self._connections[method.bus], owner)))
        except DBusErrorResponse as error:
            if error.name in _DENIALS:
                self._denied.add((method.service, owner))
            return None
        except _UNREACHABLE:
            self._disconnect(method.bus)  # or a slow service would grant a hold that we know nothing of
            return None
        return self._held

    def _replace_the_hold(self, new: _Hold | None) -> None:
        old, self._held = self._held, new
        if old and old.grant:
            os.close(old.grant.descriptor)
            self._xfce.release()
            self._swayidle.release()

    def _disconnect(self, bus: str) -> None:
        if connection := self._connections.pop(bus, None):
            with contextlib.suppress(OSError):
                connection.close()
        if self._held and self._held.method.bus == bus:  # the next bus may give the same names to others
            self._replace_the_hold(None)
