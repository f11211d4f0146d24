"""openbox, xfce4-panel and dunst. Its menu is walked with the keyboard, which is quick."""

import contextlib
import os
import re

from tests.support.desktops import bus
from tests.support.desktops.base import Desktop
from tests.support.desktops.bus import NOTIFICATIONS, WATCHER
from tests.support.waiting import wait_for

_DUNST = (NOTIFICATIONS, "/org/freedesktop/Notifications", "org.dunstproject.cmd0")


def _property(name, kind, value=None, inside=""):
    given = "" if value is None else f' value="{value}"'
    return f'<property name="{name}" type="{kind}"{given}>{inside}</property>'


def _panel_settings():
    first = '<value type="int" value="1"/>'
    panel = _property("position", "string", "p=6;x=0;y=0") + _property("position-locked", "bool", "true")
    panel += (
        _property("length", "uint", 100) + _property("size", "uint", 32) + _property("plugin-ids", "array", None, first)
    )
    panels = first + _property("dark-mode", "bool", "false") + _property("panel-1", "empty", None, panel)
    tray = _property("plugin-1", "string", "systray", _property("square-icons", "bool", "true"))
    whole = _property("configver", "int", 2) + _property("panels", "array", None, panels)
    return f'<channel name="xfce4-panel" version="1.0">{whole}{_property("plugins", "empty", None, tray)}</channel>'


class Xfce(Desktop):
    name = "xfce"
    packages = ("openbox", "xfce4-panel", "dunst", "xterm")
    services = ("org.xfce.Xfconf",)
    terminal = "xterm -fa Monospace -fs 11 -e"
    panel_box = (0, 0, 32, 32)

    def start_session(self):
        os.environ["TERMINAL"] = "xterm"
        self.write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", _panel_settings())
        look = "markup=full\nfont=Sans 10\nwidth=400\noffset=10x44\nshow_indicators=no\nmax_icon_size=32"
        clicks = f"mouse_left_click=do_action\ndmenu=grep -m1 -F -f {self.folder}/choice"
        brief = "[brief]\nmatch_transient=yes\ntimeout=30"  # long enough to be read on a busy machine
        self.write(".config/dunst/dunstrc", f"[global]\n{look}\n{clicks}\n{brief}\n")
        self.home.start(["openbox"])
        self.start_notifications()

    def start_panel(self):
        self.run_part("panel", ["xfce4-panel", "--disable-wm-check", "--sm-client-disable"], WATCHER)

    def stop_panel(self):
        self.stop("panel")
        wait_for(lambda: not bus.is_owned(WATCHER), "the panel to go")

    def start_notifications(self):
        self.run_part("notifications", ["dunst"], NOTIFICATIONS)

    def on_screen(self):
        """How many notifications dunst is showing."""
        return bus.get(*_DUNST, "displayedLength")

    def press_button(self, title, label):
        """Through dunst's own menu of the actions on screen, with a script in place of dmenu."""
        (self.folder / "choice").write_text(f"#{label} (")
        wait_for(self.on_screen)
        bus.call(*_DUNST, "ContextMenuCall")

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

    def open_menu(self):
        def opens():
            self.xdotool("mousemove", 16, 16, "click", 3)
            with contextlib.suppress(AssertionError):
                return wait_for(self.open_menus, timeout=3)

        wait_for(opens, "the menu to open")

    def point_at(self, *path):
        """Again, if the menu has changed under the keys."""

        def reaches_it():
            self.row(*path)
            before = self.menu(), self.menu(*path[:-1])
            self.open_menu()
            with contextlib.suppress(AssertionError, StopIteration):
                self._walk_to(path)
                if (self.menu(), self.menu(*path[:-1])) == before:
                    return True
            self.xdotool("key", "Escape", "Escape")
            return False

        wait_for(reaches_it, f"the row {path}", timeout=120)

    def _walk_to(self, path):
        for depth, step in enumerate(path):
            enabled = [label for label, is_enabled, _ in self.menu(*path[:depth]) if is_enabled]
            downs = next(number for number, label in enumerate(enabled) if step in label)
            self.xdotool("key", "--delay", 40, "Home", *["Down"] * downs)
            if depth + 1 < len(path):
                self.xdotool("key", "Right")
                wait_for(lambda depth=depth: self.open_menus() > depth + 1, timeout=10)

    def choose(self):
        self.xdotool("key", "Return")
        wait_for(lambda: not self.open_menus(), "the menu to close")

    def window(self, title):
        found = wait_for(lambda: self.xdotool("search", "--onlyvisible", "--name", title).split(), f"a window {title}")
        self.xdotool("windowactivate", "--sync", found[0])
        return found[0]
