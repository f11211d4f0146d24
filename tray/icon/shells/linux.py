"""Linux: a StatusNotifierItem, or pystray's X11 icon on a panel that has only the older kind of tray."""

import contextlib
import os
import subprocess
import sys
import threading
from typing import Any

from ....core.base import paths
from ....core.system import programs
from ..dbus import Bus
from ..menu.build import View
from ..menu.rows import Action
from ..notify.freedesktop import FreedesktopRoute
from ..notify.notice import Notice
from ..notify.routes import Withdraw
from . import Act
from .items import Painter
from .sni import SniIcon

NO_HOST = (
    "No system tray was found, so there is no icon yet. Monitoring goes on, and the icon appears when a tray does. "
    "GNOME needs its AppIndicator extension."
)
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


class LinuxShell:
    def __init__(self, act: Act, with_icon: bool) -> None:
        bus = self._bus = Bus()
        self._notify = FreedesktopRoute(bus, act)
        self._act, self._painter = act, Painter(act)
        self._icon = SniIcon(paths.APP, bus) if with_icon else None
        self._x11_icon: Any = None
        self._view: View | None = None
        self._stopped = threading.Event()
        bus.start()

    def native_route(self, notice: Notice) -> Withdraw | None:
        # Headless on a machine with no desktop at all, there is nobody to notify and nothing to put right.
        return self._notify(notice) if self._icon or self._bus.is_connected() else None

    def run(self) -> None:
        if self._icon and self._finds_only_an_x11_tray(self._icon):
            from .x11 import X11Icon

            X11Icon(lambda: self._act(Action("menu_window", (self._view,)))).run(self._x11_icon_is_ready)
        self._stopped.wait()

    def _finds_only_an_x11_tray(self, icon: SniIcon) -> bool:
        for number, seconds in enumerate(_PANEL_WAITS):
            if self._stopped.wait(seconds) or icon.is_hosted.is_set():
                return False
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                # Asked of another process, so that Xlib is not loaded for nothing.
                if os.environ.get("DISPLAY") and programs.run(programs.own_command("_x11-tray")).returncode == 0:
                    return not (self._stopped.wait(1) or icon.is_hosted.is_set())  # a panel may offer both
            if number == 0:
                print(f"{paths.APP}: {NO_HOST}", file=sys.stderr, flush=True)
        return False

    def _x11_icon_is_ready(self, icon: Any) -> None:
        self._x11_icon = icon
        icon.visible = True
        if self._view:
            self.show(self._view)
        if self._stopped.is_set():
            icon.stop()

    def show(self, view: View) -> None:
        self._view = view
        if self._x11_icon:
            self._x11_icon.paint(view)
        elif self._icon:
            self._painter.paint(self._icon, view)

    def stop(self) -> None:
        self._stopped.set()
        if self._x11_icon:
            self._x11_icon.stop()
