"""Linux: a StatusNotifierItem, or pystray's X11 icon on a panel that has only the older kind of tray."""

import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from ....core.base import helpers, paths
from ....core.base.checks import Check, Remedy, require
from ....core.base.problems import log_only
from ....core.system import run_helper
from ...menu import clicks
from ...menu.build import View
from ...menu.listing import ROOM
from ...menu.rows import is_irreversible
from ...notices.notice import Notice
from ...notices.route import OnGone, Withdraw
from ..dbus.bus import Bus
from ..notify import freedesktop
from ..notify.freedesktop import FreedesktopRoute
from . import Wiring
from .gnome_room import GnomeRoom
from .items import Painter
from .sni import WATCHER, SniIcon

NO_HOST = (
    "No system tray was found, so there is no icon yet. Monitoring goes on, and the icon appears when a tray does. "
    "GNOME needs its AppIndicator extension."
)
_APPINDICATOR = "https://extensions.gnome.org/extension/615/appindicator-support/"
# At login the panel may come up well after us.
_PANEL_WAITS = (2, 2, 4, 8, 16, 32, 64)


def has_x11_tray() -> bool:
    from Xlib import display, error

    try:
        connection = display.Display()
    except (error.DisplayError, error.ConnectionClosedError, OSError):
        return False
    return bool(
        connection.get_selection_owner(connection.get_atom(f"_NET_SYSTEM_TRAY_S{connection.get_default_screen()}"))
    )


def desktop_checks() -> Iterator[Check]:
    bus = Bus(log_only)
    bus.start()

    def panel() -> str:
        if bus.has_owner(WATCHER):
            return "a StatusNotifier tray"
        remedy = (
            "There is no system tray for the icon. On GNOME, install the AppIndicator extension; on sway or Hyprland, "
            "give your bar a tray; with no desktop, use --headless."
        )
        return require(os.environ.get("DISPLAY") and has_x11_tray(), "an X11 tray", remedy)

    yield Check("Panel", panel, remedy=Remedy("Get the extension", "open", _APPINDICATOR), is_about_the_icon=True)
    remedy = "No notification service is running. Unless your desktop starts one on demand, install dunst."
    dunst = Remedy("Get dunst", "open", "https://dunst-project.org/download/")
    yield Check("Notifications", lambda: require(bus.has_owner(freedesktop.NAME), "D-Bus", remedy), remedy=dunst)


class LinuxShell:
    def __init__(self, wiring: Wiring, with_icon: bool) -> None:
        bus = self._bus = Bus(wiring.report)
        self.notify = FreedesktopRoute(bus, wiring.act_for_a_notification, wiring.try_notifications_again)
        self._act, self._painter = wiring.act, Painter(wiring.act)
        self._icon = SniIcon(bus, self._clicked, self._host_changed, wiring.repaint) if with_icon else None
        self._repaint, self._on_gnome = wiring.repaint, GnomeRoom(bus, wiring.repaint)
        self._lock = threading.RLock()  # for the two below and both icons, which the bus also repaints
        self._x11_icon: Any = None
        self._view: View | None = None
        self._stopped = threading.Event()
        self.native_routes = [self._through_the_bus]
        bus.start()

    @property
    def room(self) -> int:
        return self._on_gnome.entries if self._icon and self._icon.host_is_gnome else ROOM

    def _host_changed(self) -> None:
        self._paint()
        self._repaint()
        if self._icon and self._icon.host_is_gnome:
            self._on_gnome.measure()

    def _through_the_bus(self, notice: Notice, on_gone: OnGone) -> Withdraw | None:
        # Headless on a machine with no desktop at all, there is nobody to notify and nothing to put right.
        return self.notify(notice, on_gone) if self._icon or self._bus.is_connected() else None

    def _clicked(self, item: Any, has_just_moved: bool) -> None:
        if has_just_moved and is_irreversible(item.meaning):
            self._act(clicks.ClickedTooSoon())
        elif item.meaning:
            self._act(item.meaning)

    def run(self) -> None:
        if self._icon and self._finds_only_an_x11_tray(self._icon):
            from .x11 import X11Icon

            X11Icon(lambda: self._act(clicks.PopUpMenu())).run(self._x11_icon_is_ready)
        self._stopped.wait()

    def _finds_only_an_x11_tray(self, icon: SniIcon) -> bool:
        for number, seconds in enumerate(_PANEL_WAITS):
            if self._stopped.wait(seconds) or icon.is_hosted.is_set():
                return False
            # Asked of another process, so that Xlib is not loaded for nothing.
            if os.environ.get("DISPLAY") and run_helper.succeeds(helpers.FindX11Tray()):
                return not (self._stopped.wait(1) or icon.is_hosted.is_set())  # a panel may offer both
            if number == 0:
                print(f"{paths.APP}: {NO_HOST}", file=sys.stderr, flush=True)
        return False

    def _x11_icon_is_ready(self, icon: Any) -> None:
        with self._lock:
            self._x11_icon = icon
            self._paint()
        if self._stopped.is_set():
            icon.end()

    def show(self, view: View) -> None:
        with self._lock:
            self._view = view
            self._paint()

    def _paint(self) -> None:
        """Update both icons. The X11 one shows only while there is no StatusNotifier panel, which may come and go."""
        with self._lock:
            if not (self._icon and (view := self._view)):
                return
            self._painter.paint(self._icon, view, can_move_rows=not self._icon.host_is_gnome)
            self._icon.set_needs_attention(view.state == "down")  # waybar paints it red
            if self._x11_icon:
                self._x11_icon.show(None if self._icon.is_hosted.is_set() else view)

    def stop(self) -> None:
        self._stopped.set()
        with self._lock:
            x11_icon = self._x11_icon
        if x11_icon:
            x11_icon.end()
