"""A pystray back end that speaks StatusNotifierItem. pystray's own need PyGObject for a menu."""

import os
import threading
from collections.abc import Callable
from typing import Any

from jeepney import DBusAddress, message_bus, new_method_call, new_signal

from ....core.base import paths
from ....core.base.threads import later
from ....core.system import activation
from ..dbus.bus import Bus
from ..dbus.objects import Interface, Method, Properties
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
_AGAIN_SECONDS = 0.5
_SIGNALS = {
    **dict.fromkeys(("NewTitle", "NewIcon", "NewAttentionIcon", "NewOverlayIcon", "NewToolTip"), ""),
    "NewStatus": "s",
}


def _argb(image: Any) -> tuple[int, int, bytes]:
    rgba = image.tobytes()
    argb = bytearray(b"\0" + rgba[:-1])
    argb[::4] = rgba[3::4]
    return image.width, image.height, bytes(argb)


class SniIcon(_base.Icon):  # type: ignore[misc]
    def __init__(
        self,
        bus: Bus,
        click: Callable[[Any, bool], object],
        on_host_change: Callable[[], object],
        on_opening: Callable[[], object],
    ) -> None:
        super().__init__(paths.APP)
        self.is_hosted = threading.Event()
        self._bus, self._on_host_change = bus, on_host_change
        self._served_menu = dbusmenu.DbusMenu(bus, click, on_opening)
        self._pixmaps: list[tuple[int, int, bytes]] = []
        self._status = self._told_status = "Active"
        self.host_is_gnome = False
        # Activate and ContextMenu are left out, which is how panels learn to open the menu themselves.
        methods = {
            "SecondaryActivate": Method("i i", "", lambda *_: None),
            "Scroll": Method("i s", "", lambda *_: None),
            "ProvideXdgActivationToken": Method("s", "", activation.offer),
        }
        bus.serve(_SELF.object_path, Interface(_SELF.interface, methods, self._properties, _SIGNALS))
        bus.on_connection_change(self._register)
        bus.on_owner_change(WATCHER, lambda *_: self._register())

    def set_needs_attention(self, needs_it: bool) -> None:
        """Set the status that is announced with the next picture. A panel that has hidden the icon then shows it."""
        self._status = "NeedsAttention" if needs_it else "Active"

    def _register(self) -> None:
        """Register the icon with the panel. Called again whenever the panel or the bus comes back."""

        def with_owners(watcher: Any, shell: Any) -> None:
            if (is_gnome := bool(watcher and shell and watcher.body == shell.body)) != self.host_is_gnome:
                self.host_is_gnome = is_gnome
                self._on_host_change()
            self._bus.send(new_method_call(_WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.name,)), registered)

        def registered(reply: Any) -> None:
            if bool(reply) != self.is_hosted.is_set():
                (self.is_hosted.set if reply else self.is_hosted.clear)()
                self._on_host_change()

        def with_watcher(watcher: Any) -> None:
            self._bus.send(message_bus.GetNameOwner("org.gnome.Shell"), lambda shell: with_owners(watcher, shell))

        if self._pixmaps:
            self._bus.send(message_bus.GetNameOwner(WATCHER), with_watcher)

    def _show(self) -> None:
        self._register()

    def _hide(self) -> None:
        """Do nothing: the panel drops the icon when our connection closes."""

    def _update_icon(self) -> None:
        self._pixmaps = [_argb(self.icon.reduce(factor)) for factor in (4, 2, 1)]
        self._icon_valid = True
        self._announce_the_picture()
        # GNOME's extension drops a picture that comes while it is loading another, and would keep the wrong colour.
        # A new status starts such a load, so that waits too.
        later(_AGAIN_SECONDS, self._announce_the_rest)

    def _announce_the_picture(self) -> None:
        """Each signal has the panel fetch every property, so the second is sent only if it may show that picture."""
        self._bus.send(new_signal(_SELF, "NewIcon"))
        if self.host_is_gnome or "NeedsAttention" in (self._status, self._told_status):
            self._bus.send(new_signal(_SELF, "NewAttentionIcon"))

    def _announce_the_rest(self) -> None:
        if self.host_is_gnome or self._status != self._told_status:
            self._told_status = self._status
            self._bus.send(new_signal(_SELF, "NewStatus", "s", (self._status,)))
            self._announce_the_picture()

    def _update_title(self) -> None:
        self._bus.send(new_signal(_SELF, "NewToolTip"))

    def _update_menu(self) -> None:
        self._served_menu.update(self.menu, self.host_is_gnome)

    def _properties(self) -> Properties:
        unused = ("IconName", "IconThemePath", "OverlayIconName", "AttentionIconName", "AttentionMovieName")
        only_for_gnome = ("IconAccessibleDesc", "AttentionAccessibleDesc", "XAyatanaLabel")
        return {
            "Category": ("s", "ApplicationStatus"),
            "Id": ("s", self.name),
            "Title": ("s", paths.DISPLAY_NAME),
            "Status": ("s", self._status),
            "WindowId": ("i", 0),
            "IconPixmap": ("a(iiay)", self._pixmaps),
            "AttentionIconPixmap": ("a(iiay)", self._pixmaps),
            "OverlayIconPixmap": ("a(iiay)", []),
            "ToolTip": ("(sa(iiay)ss)", ("", [], self.title, "")),
            "ItemIsMenu": ("b", True),
            "Menu": ("o", dbusmenu.PATH),
            **dict.fromkeys((*unused, *only_for_gnome), ("s", "")),
        }
