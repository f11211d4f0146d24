"""A stand-in for the desktop portal's settings, from which applications learn of light and dark."""

import contextlib
import threading

from jeepney import DBusAddress, message_bus, new_error, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

_SETTINGS = DBusAddress("/org/freedesktop/portal/desktop", interface="org.freedesktop.portal.Settings")
_GROUP, _KEY = "org.freedesktop.appearance", "color-scheme"
_TITLE_BAR = {"org.gnome.desktop.wm.preferences": {"button-layout": ("s", "appmenu:close")}}


class Portal:
    def __init__(self):
        self._scheme, self._bus = ("u", 2), open_dbus_connection()
        self._bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))
        threading.Thread(target=self._serve, daemon=True).start()

    def prefer(self, is_dark):
        self._scheme = "u", 1 if is_dark else 2
        self._bus.send(new_signal(_SETTINGS, "SettingChanged", "ssv", (_GROUP, _KEY, self._scheme)))

    def _serve(self):
        with contextlib.suppress(OSError), self._bus:
            while call := self._bus.receive():
                replies = {
                    "ReadAll": ("a{sa{sv}}", ({_GROUP: {_KEY: self._scheme}, **_TITLE_BAR},)),
                    "Read": ("v", (("v", self._scheme),)),
                    "ReadOne": ("v", (self._scheme,)),
                }
                if (member := call.header.fields.get(3)) in replies:
                    self._bus.send(new_method_return(call, *replies[member]))
                elif call.header.message_type.name == "method_call":
                    self._bus.send(new_error(call, "org.freedesktop.DBus.Error.UnknownMethod"))
