"""A pystray back end that speaks StatusNotifierItem. pystray's own need PyGObject for a menu."""

import os
import threading
from typing import Any

from jeepney import DBusAddress, new_method_call, new_signal

from ..dbus import Bus
from . import dbusmenu

# Importing pystray picks a back end, and its X11 one raises where there is no display.
_chosen = os.environ.get("PYSTRAY_BACKEND")
os.environ["PYSTRAY_BACKEND"] = "dummy"
from pystray import _base  # noqa: E402

del os.environ["PYSTRAY_BACKEND"]
os.environ.update({"PYSTRAY_BACKEND": _chosen} if _chosen else {})

WATCHER = "org.kde.StatusNotifierWatcher"
_WATCHER = DBusAddress("/StatusNotifierWatcher", WATCHER, WATCHER)
_SELF = DBusAddress("/StatusNotifierItem", interface="org.kde.StatusNotifierItem")


def _argb(image: Any) -> tuple[int, int, bytes]:
    rgba = image.tobytes()
    argb = bytearray(b"\0" + rgba[:-1])
    argb[::4] = rgba[3::4]
    return image.width, image.height, bytes(argb)


class SniIcon(_base.Icon):  # type: ignore[misc]
    def __init__(self, name: str, bus: Bus) -> None:
        super().__init__(name)
        self.is_hosted = threading.Event()
        self._bus = bus
        self._served_menu = dbusmenu.DbusMenu(bus, lambda item: item(self))
        self._pixmaps: list[tuple[int, int, bytes]] = []
        bus.serve(_SELF.object_path, self._answer)
        bus.on_connection_change(self._register)
        bus.on_signal("org.freedesktop.DBus", "NameOwnerChanged", lambda _: self._register(), first=WATCHER)

    def _register(self) -> None:
        """Again whenever the panel or the bus comes back."""
        if self._pixmaps:
            call = new_method_call(_WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.name,))
            self._bus.send(call, lambda reply: self.is_hosted.set() if reply else self.is_hosted.clear())

    def _show(self) -> None:
        self._register()

    def _hide(self) -> None:
        """The panel drops the icon when our connection closes."""

    def _update_icon(self) -> None:
        self._pixmaps = [_argb(self.icon.reduce(factor)) for factor in (4, 2, 1)]
        self._icon_valid = True
        self._bus.send(new_signal(_SELF, "NewIcon"))

    def _update_title(self) -> None:
        self._bus.send(new_signal(_SELF, "NewToolTip"))

    def _update_menu(self) -> None:
        self._served_menu.update(self.menu)

    def _answer(self, method: str, arguments: Any) -> tuple[str, tuple[Any, ...]] | None:
        # Activate is left unknown, which is how some panels learn to open the menu on a left click.
        properties: dbusmenu.Properties = {
            "Category": ("s", "ApplicationStatus"),
            "Id": ("s", self.name),
            "Title": ("s", "OpenCode"),
            "Status": ("s", "Active"),
            "IconName": ("s", ""),
            "IconPixmap": ("a(iiay)", self._pixmaps),
            "ToolTip": ("(sa(iiay)ss)", ("", [], self.title, "")),
            "ItemIsMenu": ("b", True),
            "Menu": ("o", dbusmenu.PATH),
        }
        return dbusmenu.answer_for_properties(properties, method, arguments)
