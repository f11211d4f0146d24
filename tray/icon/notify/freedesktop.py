"""Linux's own route: org.freedesktop.Notifications, with buttons."""

import html
import threading
from collections.abc import Callable
from typing import Any

from jeepney import DBusAddress, HeaderFields, new_method_call

from ....core.base import paths
from ....core.base.errors import TrayError
from ..dbus import Bus, BusError
from ..menu.clicks import Action
from .notice import Notice
from .routes import Undecided, Withdraw

NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", NAME, NAME)
# The protocol's urgency, an icon from the theme, and milliseconds on screen (-1: the desktop's own choice).
_STYLES = {
    "low": (0, "dialog-information", 4000),
    "normal": (1, "dialog-information", -1),
    "critical": (2, "dialog-error", 0),
}
_REMEMBERED = 200


class FreedesktopRoute:
    def __init__(self, bus: Bus, act: Callable[[Action], None]) -> None:
        self._bus, self._act = bus, act
        # By daemon and id: a restarted daemon hands out the same ids again.
        self._lock = threading.Lock()  # the notifier adds, and the bus looks up
        self._actions: dict[tuple[str, int], dict[str, Action]] = {}
        bus.on_signal(NAME, "ActionInvoked", self._clicked)

    def __call__(self, notice: Notice) -> Withdraw:
        level, icon, lifetime = _STYLES[notice.urgency]
        actions = {str(number): row.action for number, row in enumerate(notice.buttons) if row.action}
        labels = [word for key in actions for word in (key, notice.buttons[int(key)].label)]
        if notice.on_click:
            actions["default"] = notice.on_click
            labels += ["default", "Open"]
        try:
            abilities = self._bus.call(new_method_call(_SERVICE, "GetCapabilities")).body[0]
            body = html.escape(notice.body, quote=False) if "body-markup" in abilities else notice.body
            hints = {"urgency": ("y", level), "desktop-entry": ("s", paths.APP)}
            labels = labels if "actions" in abilities else []
            fields = (paths.APP, 0, icon, notice.title, body, labels, hints, 0 if notice.topic else lifetime)
            reply = self._bus.call(new_method_call(_SERVICE, "Notify", "susssasa{sv}i", fields))
        except TimeoutError:
            raise Undecided(
                "The notification service does not answer. Restart it; see Recent events meanwhile."
            ) from None
        except BusError:
            raise TrayError("No notification service is running. Start one, such as dunst.") from None
        daemon, number = reply.header.fields[HeaderFields.sender], reply.body[0]
        with self._lock:
            self._actions[daemon, number] = actions
            if len(self._actions) > _REMEMBERED:
                del self._actions[next(iter(self._actions))]
        same_daemon = DBusAddress(_SERVICE.object_path, daemon, NAME)
        return lambda: self._bus.send(new_method_call(same_daemon, "CloseNotification", "u", (number,)))

    def _clicked(self, signal: Any) -> None:
        number, key = signal.body
        with self._lock:
            action = self._actions.get((signal.header.fields[HeaderFields.sender], number), {}).get(key)
        if action:
            self._act(action)
