"""sway, nested in the screen, with waybar and mako."""

import os
import subprocess

from tests.support.desktops import bus
from tests.support.desktops.base import HEIGHT, WIDTH, Desktop
from tests.support.desktops.bus import NOTIFICATIONS, WATCHER
from tests.support.waiting import wait_for


class Sway(Desktop):
    name = "sway"
    packages = ("sway", "waybar", "mako:mako-notifier", "foot")
    terminal = "foot --font=monospace:size=11"
    panel_box = (WIDTH - 100, 0, WIDTH, 30)

    def start_session(self):
        os.environ.update(XDG_CURRENT_DESKTOP="sway", XDG_SESSION_TYPE="wayland")
        settings = self.write("desktop/sway.conf", f"output X11-1 mode {WIDTH}x{HEIGHT}\nxwayland disable\n")
        sockets, account = self.folder / "run", self.account_for_the_compositor()
        variables = {"WLR_BACKENDS": "x11", "WLR_RENDERER": "pixman"}
        log = self.run_part("sway", ["sway", "-c", settings], env=variables, **account).output
        control = wait_for(lambda: list(sockets.glob("sway-ipc.*")), log.read_text)[0]
        display = wait_for(lambda: list(sockets.glob("wayland-?")), log.read_text)[0]
        os.environ.update(SWAYSOCK=str(control), WAYLAND_DISPLAY=display.name)
        del os.environ["DISPLAY"]
        window = wait_for(lambda: self.xdotool("search", "--onlyvisible", "--maxdepth", 1, "--name", "").split()[1:])[0]
        self.xdotool("windowsize", window, WIDTH, HEIGHT, "windowfocus", window)
        self.start_notifications()

    def start_notifications(self):
        self.run_part("notifications", ["mako"], NOTIFICATIONS)

    def start_panel(self):
        settings = self.write("desktop/waybar.json", '{"layer": "top", "height": 30, "modules-right": ["tray"]}')
        self.run_part("panel", ["waybar", "-c", settings], WATCHER)

    def stop_panel(self):
        self.stop("panel")
        wait_for(lambda: not bus.is_owned(WATCHER), "the panel to go")

    def press_button(self, title, label):
        """mako draws none."""
        notification = self.notification(title)
        number = wait_for(lambda: notification.number)
        subprocess.run(["makoctl", "invoke", "-n", str(number), notification.actions[label]], check=True)
