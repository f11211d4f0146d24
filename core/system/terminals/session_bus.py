"""Calls on the D-Bus session bus of a terminal context. jeepney is installed only on Linux."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...base.errors import TrayError

if TYPE_CHECKING:
    from .context import TerminalContext

SECONDS = 5


def address_in(variables: Mapping[str, str]) -> str:
    usual = f"unix:path={variables.get('XDG_RUNTIME_DIR', '/nonexistent')}/bus"
    return variables.get("DBUS_SESSION_BUS_ADDRESS") or usual


@contextlib.contextmanager
def connect(context: "TerminalContext") -> Iterator[Any]:
    from jeepney import DBusErrorResponse
    from jeepney.io.blocking import open_dbus_connection

    try:
        with open_dbus_connection(address_in({**os.environ, **context.environment})) as bus:
            yield bus
    except (DBusErrorResponse, OSError, RuntimeError, ValueError) as error:
        raise TrayError(f"D-Bus said: {error}") from None


def message(name: str, path: str, method: str, signature: str | None = None, *arguments: object) -> Any:
    from jeepney import DBusAddress, new_method_call

    interface, _, member = method.rpartition(".")
    return new_method_call(DBusAddress(path, name, interface), member, signature, arguments)


def call(bus: Any, name: str, path: str, method: str, signature: str | None = None, *arguments: object) -> Any:
    """Call a method, and return the first value of the reply if it has one."""
    from jeepney.wrappers import unwrap_msg

    values = unwrap_msg(bus.send_and_get_reply(message(name, path, method, signature, *arguments), timeout=SECONDS))
    return values[0] if values else None


def is_owned(bus: Any, name: str) -> bool:
    """Whether a program owns the bus name. Ask first, since a call to an unowned name would start its program."""
    return bool(
        call(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus.NameHasOwner", "s", name)
    )


def owned_names(bus: Any) -> set[str]:
    return set(call(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus.ListNames"))
