"""GNOME Shell on Wayland, nested in the screen, with its AppIndicator extension."""

import contextlib
import os
import re
from pathlib import Path

import pytest

from tests.support.desktops import bus
from tests.support.desktops.base import HEIGHT, WIDTH, Desktop
from tests.support.desktops.bus import BUS, NOTIFICATIONS, WATCHER
from tests.support.waiting import wait_for

_EXTENSION = "ubuntu-appindicators@ubuntu.com"
_SHELL = ("org.gnome.Shell", "/org/gnome/Shell")
_SETTINGS = """
[org/gnome/shell]
welcome-dialog-last-shown-version='999'
[org/gnome/desktop/interface]
enable-animations=false
enable-hot-corners=false
"""


class Gnome(Desktop):
    name = "gnome"
    packages = ("gnome-shell", "gjs", "gnome-terminal", "Xwayland:xwayland")
    services = ("org.gnome.Terminal",)
    terminal = "gnome-terminal --"
    panel_box = (WIDTH - 250, 0, WIDTH, 32)

    def start_session(self):
        if not Path("/usr/share/gnome-shell/extensions", _EXTENSION).exists():
            pytest.skip("install gnome-shell-extension-appindicator")
        os.environ.update(XDG_CURRENT_DESKTOP="GNOME", XDG_SESSION_TYPE="wayland")
        self.write(".config/glib-2.0/settings/keyfile", _SETTINGS)
        self.write(".local/share/gnome-shell/lock-warning-shown", "")
        account = self.account_for_the_compositor()  # as root, a warning would hold back our banners
        command = ["gnome-shell", "--nested", "--wayland", "--sm-disable"]
        log = self.run_part(
            "shell", command, env={"MUTTER_DEBUG_DUMMY_MODE_SPECS": f"{WIDTH}x{HEIGHT}"}, **account
        ).output
        wait_for(lambda: "GNOME Shell started" in log.read_text(), log.read_text, timeout=120)
        (authority,) = (self.folder / "run").glob(".mutter-Xwaylandauth.*")
        inside = {"WAYLAND_DISPLAY": "wayland-0", "XAUTHORITY": str(authority)}
        os.environ.update(inside, DISPLAY=re.search(r"public X11 display (:\d+)", log.read_text())[1])
        bus.call(BUS, "/org/freedesktop/DBus", BUS, "UpdateActivationEnvironment", "a{ss}", (dict(os.environ),))
        self.start_notifications()
        bus.call(*_SHELL, f"{BUS}.Properties", "Set", "ssv", ("org.gnome.Shell", "OverviewActive", ("b", False)))
        self.xdotool("search", "--name", "^gnome-shell$", "windowfocus")

    def start_notifications(self):
        self.run_part("notifications", ["gjs", "/usr/share/gnome-shell/org.gnome.Shell.Notifications"], NOTIFICATIONS)

    def start_panel(self):
        bus.call(*_SHELL, "org.gnome.Shell.Extensions", "EnableExtension", "s", (_EXTENSION,))
        wait_for(lambda: bus.is_owned(WATCHER), "the extension")

    def stop_panel(self):
        bus.call(*_SHELL, "org.gnome.Shell.Extensions", "DisableExtension", "s", (_EXTENSION,))
        wait_for(lambda: not bus.is_owned(WATCHER), "the extension to go")

    def click_the_icon(self):
        """It can lose a click. The bus tells whether it did: one more after a misread screen would close the menu."""
        click, before = super().click_the_icon, self.bus.menus_opened

        def opens():
            click()
            with contextlib.suppress(AssertionError):
                return wait_for(lambda: self.bus.menus_opened > before, timeout=8)

        wait_for(opens, "the menu to open")

    def see_banner(self, text):
        """It shows one at a time, and keeps that up for as long as the user seems to be away."""
        wanted = self.notification(text)
        wait_for(lambda: wanted.number)
        shell = (_SHELL[0], "/org/freedesktop/Notifications", NOTIFICATIONS)  # the public name obeys only the sender
        for each in self.notifications:
            if each.number and each.number != wanted.number and not each.closed_because:
                bus.call(*shell, "CloseNotification", "u", (each.number,))
        # Its queue stands still after that, until something joins it.
        nudge = bus.call(
            NOTIFICATIONS, *shell[1:], "Notify", "susssasa{sv}i", ("Nudge", 0, "", "Nudge", "", [], {}, -1)
        )
        bus.call(*shell, "CloseNotification", "u", nudge)
        return self.see(text)

    def log(self):
        return self.parts["shell"].output.read_text()
