"""A real Linux desktop with no screen: Xvfb, a session bus, openbox, xfce4-panel and dunst."""

import contextlib
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.needs import need
from tests.support.waiting import wait_for

WATCHER, NOTIFICATIONS = "org.kde.StatusNotifierWatcher", "org.freedesktop.Notifications"
_PROGRAMS = {"Xvfb": "xvfb", "dbus-daemon": "dbus", "openbox": "", "xfce4-panel": "", "dunst": "", "xdotool": ""}
ICON_AT = (16, 16)


def _property(name, kind, value=None, inside=""):
    given = "" if value is None else f' value="{value}"'
    return f'<property name="{name}" type="{kind}"{given}>{inside}</property>'


def _panel_settings(dark):
    first = '<value type="int" value="1"/>'
    panel = _property("position", "string", "p=6;x=0;y=0") + _property("position-locked", "bool", "true")
    panel += (
        _property("length", "uint", 100) + _property("size", "uint", 32) + _property("plugin-ids", "array", None, first)
    )
    panels = first + _property("dark-mode", "bool", str(dark).lower()) + _property("panel-1", "empty", None, panel)
    tray = _property("plugin-1", "string", "systray", _property("square-icons", "bool", "true"))
    whole = _property("configver", "int", 2) + _property("panels", "array", None, panels)
    return f'<channel name="xfce4-panel" version="1.0">{whole}{_property("plugins", "empty", None, tray)}</channel>'


@dataclass
class Notification:
    moment: float
    title: str
    body: str
    buttons: list
    urgency: int


class Desktop:
    def __init__(self, home, dark=False):
        for program, package in _PROGRAMS.items():
            need(program, package)
        self.home, self.parts, self.notifications, self.withdrawn = home, {}, [], []
        folder = self.folder = home.path / "desktop"
        (folder / "services").mkdir(parents=True)
        settings = home.path / ".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml"
        settings.parent.mkdir(parents=True)
        settings.write_text(_panel_settings(dark))
        # The bus may start xfconf and nothing else, so a daemon that a test stops stays stopped.
        (folder / "services/org.xfce.Xfconf.service").symlink_to("/usr/share/dbus-1/services/org.xfce.Xfconf.service")
        rules = '<allow own="*"/><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/>'
        (folder / "bus.conf").write_text(
            f"<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>"
            f'<servicedir>{folder}/services</servicedir><policy context="default">{rules}</policy></busconfig>'
        )
        look = "markup=full\nfont=Sans 10\nwidth=360\noffset=10x44\nshow_indicators=no"
        (folder / "dunstrc").write_text(f"[global]\n{look}\ndmenu=grep -m1 -F -f {folder}/choice\n")
        os.environ.update(DBUS_SESSION_BUS_ADDRESS=f"unix:path={folder}/bus", NO_AT_BRIDGE="1", GIO_USE_VFS="local")

    def start(self, panel=True):
        screen = ["Xvfb", "-displayfd", 1, "-screen", 0, "1100x700x24", "-nolisten", "tcp", "-noreset"]
        server = self.home.start(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
        self.home.on_exit(
            lambda: (server.terminate(), server.wait(), server.stdout.close())
        )  # lets it remove its socket
        self.home.start(["openbox"])
        self.start_bus()
        self.start_dunst()
        if panel:
            self.start_panel()
        return self

    def start_bus(self):
        (self.folder / "bus").unlink(missing_ok=True)
        self.parts["bus"] = self.home.start(["dbus-daemon", "--nofork", f"--config-file={self.folder}/bus.conf"])
        wait_for(lambda: self._is_owned("org.freedesktop.DBus"), "the bus")
        from jeepney import new_method_call
        from jeepney.bus_messages import Monitoring
        from jeepney.io.blocking import open_dbus_connection

        listener = open_dbus_connection()
        rules = [f"type=method_call,interface={NOTIFICATIONS}"]
        listener.send_and_get_reply(new_method_call(Monitoring(), "BecomeMonitor", "asu", (rules, 0)))
        threading.Thread(target=self._record, args=(listener,), daemon=True).start()

    def start_panel(self):
        self.parts["panel"] = self.home.start(["xfce4-panel", "--disable-wm-check", "--sm-client-disable"])
        wait_for(lambda: self._is_owned(WATCHER), "the panel")

    def start_dunst(self):
        self.parts["dunst"] = self.home.start(["dunst", "-config", self.folder / "dunstrc"])
        wait_for(lambda: self._is_owned(NOTIFICATIONS), "dunst")

    def stop(self, part):
        self.parts[part].terminate()
        self.parts[part].wait()
        name = {"panel": WATCHER, "dunst": NOTIFICATIONS, "bus": "org.freedesktop.DBus"}[part]
        wait_for(lambda: not self._is_owned(name), f"{part} to go")

    def _record(self, listener):
        from jeepney import HeaderFields

        with listener, contextlib.suppress(OSError):
            while message := listener.receive():
                member = message.header.fields.get(HeaderFields.member)
                if member == "Notify":
                    _, _, _, title, body, actions, hints, _ = message.body
                    urgency = hints.get("urgency", ("y", 1))[1]
                    self.notifications.append(Notification(time.monotonic(), title, body, actions[1::2], urgency))
                elif member == "CloseNotification":
                    self.withdrawn.append(message.body[0])

    @staticmethod
    def call(name, path, interface, method, signature=None, arguments=()):
        from jeepney import DBusAddress, new_method_call
        from jeepney.io.blocking import open_dbus_connection
        from jeepney.wrappers import unwrap_msg

        with open_dbus_connection() as bus:
            message = new_method_call(DBusAddress(path, name, interface), method, signature, arguments)
            return unwrap_msg(bus.send_and_get_reply(message, timeout=20))

    def _get(self, name, path, interface, key):
        return self.call(name, path, "org.freedesktop.DBus.Properties", "Get", "ss", (interface, key))[0][1]

    def _is_owned(self, name):
        with contextlib.suppress(OSError):
            return self.call("org.freedesktop.DBus", "/", "org.freedesktop.DBus", "NameHasOwner", "s", (name,))[0]

    def notification(self, text):
        def matching():
            return [each for each in self.notifications if text in f"{each.title}\n{each.body}"]

        return wait_for(matching, lambda: f"{text!r} among {self.notifications}")[-1]

    def on_screen(self):
        """How many notifications dunst is showing."""
        return self._get(NOTIFICATIONS, "/org/freedesktop/Notifications", "org.dunstproject.cmd0", "displayedLength")

    def press_button(self, label):
        """Through dunst's own menu of the actions on screen, with a script in place of dmenu."""
        (self.folder / "choice").write_text(label)
        self.call(NOTIFICATIONS, "/org/freedesktop/Notifications", "org.dunstproject.cmd0", "ContextMenuCall")

    def items(self):
        return self._get(WATCHER, "/StatusNotifierWatcher", WATCHER, "RegisteredStatusNotifierItems")

    def menu(self, *path):
        """The rows of the menu, or of a submenu, as (label, is enabled, id), as the panel gets them."""
        owner = wait_for(self.items, "the icon")[-1].partition("/")[0]
        node = self.call(owner, "/Menu", "com.canonical.dbusmenu", "GetLayout", "iias", (0, -1, []))[1]
        for step in (*path, None):
            rows = [child[1] for child in node[2] if "label" in child[1][1]]
            labels = [row[1]["label"][1].replace("__", "_") for row in rows]
            if step is None:
                return [(label, row[1]["enabled"][1], row[0]) for label, row in zip(labels, rows, strict=True)]
            node = next((row for label, row in zip(labels, rows, strict=True) if step in label), (0, {}, []))

    def labels(self, *path):
        return [label for label, _, _ in self.menu(*path)]

    def row(self, *path):
        def found():
            return [row for row in self.menu(*path[:-1]) if path[-1] in row[0]]

        return wait_for(found, lambda: f"{path} among {self.labels()}, {self.labels(*path[:-1])}")[0]

    def xdotool(self, *arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True, timeout=60).stdout

    def open_menus(self):
        return len(self.menu_boxes())

    def menu_boxes(self):
        from Xlib import X, display, error

        with contextlib.closing(display.Display()) as connection:
            boxes = []
            for window in connection.screen().root.query_tree().children:
                with contextlib.suppress(error.XError):
                    kinds = window.get_full_property(connection.get_atom("_NET_WM_WINDOW_TYPE"), 0)
                    is_menu = kinds and re.search("MENU|POPUP", connection.get_atom_name(kinds.value[0]))
                    if is_menu and window.get_attributes().map_state == X.IsViewable:
                        boxes.append(window.get_geometry())
            return boxes

    def point_at(self, *path):
        """Opens the real menu with the mouse and walks to a row with the keyboard."""
        self.row(*path)

        def opens():
            self.xdotool("mousemove", *ICON_AT, "click", 3)
            with contextlib.suppress(AssertionError):
                return wait_for(self.open_menus, timeout=3)

        wait_for(opens, "the menu to open")
        for depth, step in enumerate(path):
            enabled = [label for label, is_enabled, _ in self.menu(*path[:depth]) if is_enabled]
            downs = next(number for number, label in enumerate(enabled) if step in label)
            self.xdotool("key", "--delay", 40, "Home", *["Down"] * downs)
            if depth + 1 < len(path):
                self.xdotool("key", "Right")
                wait_for(lambda depth=depth: self.open_menus() > depth + 1, f"the submenu of {step}")

    def click(self, *path):
        self.point_at(*path)
        self.xdotool("key", "Return")
        wait_for(lambda: not self.open_menus(), "the menu to close")

    def window(self, title):
        found = wait_for(lambda: self.xdotool("search", "--onlyvisible", "--name", title).split(), f"a window {title}")
        self.xdotool("windowactivate", "--sync", found[0])
        return found[0]

    def screenshot(self, name=None):
        """With SCREENSHOTS set to a folder, named ones are kept there."""
        from PIL import ImageGrab

        image = ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB")
        if name and (folder := self.home.outer_environment.get("SCREENSHOTS")):
            image.save(Path(folder, f"{name}.png"))
        return image

    def icon_is(self, state):
        """By the pixels on the panel."""
        from opencode_tray.tray.icon.images import COLOURS

        def painted():
            counts = self.screenshot().crop((0, 0, 32, 32)).getcolors(1024)
            near = (
                n for n, pixel in counts if max(abs(a - b) for a, b in zip(pixel, COLOURS[state], strict=True)) < 12
            )
            return sum(near) > 40

        wait_for(painted, f"the {state} icon", interval=0.1)
