"""KDE Plasma 5 on X11."""

import os
from pathlib import Path

from tests.support.desktops import bus
from tests.support.desktops.base import HEIGHT, WIDTH, Desktop
from tests.support.desktops.bus import NOTIFICATIONS, WATCHER
from tests.support.waiting import wait_for


class Plasma(Desktop):
    name = "plasma"
    packages = ("plasmashell:plasma-desktop", "kwin_x11:kwin-x11", "kded5", "konsole")
    services = ("org.kde.ActivityManager", "org.kde.kglobalaccel")
    terminal = "konsole -e"
    panel_box = (WIDTH - 300, HEIGHT - 44, WIDTH, HEIGHT)

    def start_session(self):
        os.environ.update(XDG_CURRENT_DESKTOP="KDE", XDG_SESSION_TYPE="x11", KDE_FULL_SESSION="true")
        os.environ.update(KDE_SESSION_VERSION="5", QT_QUICK_BACKEND="software", KWIN_COMPOSE="N")
        arguments = (dict(os.environ),)
        bus.call(bus.BUS, "/org/freedesktop/DBus", bus.BUS, "UpdateActivationEnvironment", "a{ss}", arguments)
        self.write(".config/kdeglobals", "[KDE]\nAnimationDurationFactor=0\n")
        # Some of the others would look for updates or a location.
        modules = {path.stem for path in Path("/usr/lib").glob("*/qt5/plugins/kf5/kded/*.so")}
        unwanted = sorted(modules - {"statusnotifierwatcher"})
        self.write(".config/kded5rc", "".join(f"[Module-{name}]\nautoload=false\n" for name in unwanted))
        self.run_part("kwin", ["kwin_x11"], "org.kde.KWin")
        self.run_part("kded", ["kded5"], "org.kde.kded5")

    def start_panel(self):
        """It shows the notifications too."""
        self.run_part("notifications", ["plasmashell", "--no-respawn"], NOTIFICATIONS)
        wait_for(lambda: bus.is_owned(WATCHER), "the panel")

    def stop_panel(self):
        self.stop("notifications")

    start_notifications = start_panel
