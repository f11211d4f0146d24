"""What every desktop can do for a test."""

import itertools
import math
import os
import shutil
import subprocess
import time
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter, ImageGrab

from opencode_tray.tray.icon.images import COLOURS
from tests.support.desktops import bus, reading
from tests.support.desktops.bus import BUS, NOTIFICATIONS, WATCHER
from tests.support.needs import need
from tests.support.waiting import wait_for

WIDTH, HEIGHT = 1280, 800


class Desktop:
    name: str
    packages: tuple[str, ...]  # as "program" or "program:package"
    services: tuple[str, ...] = ()
    terminal: str
    panel_box: tuple[int, int, int, int]

    def __init__(self, home):
        for each in ("Xvfb:xvfb", "dbus-daemon:dbus", "xdotool", *self.packages):
            need(*each.split(":"))
        self.home, self.parts, self.folder = home, {}, home.path / "desktop"
        self.bus = bus.SessionBus(home, self.folder, self.services)
        self.notifications = self.bus.notifications
        (self.folder / "run").mkdir(mode=0o700)
        os.environ.update(XDG_RUNTIME_DIR=str(self.folder / "run"), NO_AT_BRIDGE="1", GTK_A11Y="none")
        os.environ.update(GIO_USE_VFS="local", GSETTINGS_BACKEND="keyfile", LIBGL_ALWAYS_SOFTWARE="1")

    def start(self, panel=True):
        screen = ["Xvfb", "-displayfd", 1, "-screen", 0, f"{WIDTH}x{HEIGHT}x24", "-nolisten", "tcp", "-noreset"]
        server = self.home.start(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.screen = os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
        # Not a kill, so that it removes its socket.
        self.home.on_exit(lambda: (server.terminate(), server.wait(), server.stdout.close()))
        self.start_bus()
        self.start_session()
        if panel:
            self.start_panel()
        return self

    def start_bus(self):
        self.parts["bus"] = self.bus.start()

    def run_part(self, part, command, owns=None, **options):
        process = self.parts[part] = self.home.start(command, **options)
        if owns:
            wait_for(lambda: bus.is_owned(owns), lambda: f"{owns}: {process.output.read_text()[-2000:]}")
        return process

    def stop(self, part):
        self.parts[part].terminate()
        self.parts[part].wait()
        if name := {"notifications": NOTIFICATIONS, "bus": BUS}.get(part):
            wait_for(lambda: not bus.is_owned(name), f"{part} to go")

    def account_for_the_compositor(self):
        """The options with which to start it. It is not to be run as root."""
        if os.getuid() != 0:
            return {}
        self.home.path.chmod(0o755)
        for folder in (
            self.folder / "run",
            *self.home.path.glob(".config/glib-2.0/*"),
            *self.home.path.glob(".local/share/*"),
        ):
            shutil.chown(folder, "nobody")
        return {"user": "nobody", "group": "nogroup", "extra_groups": []}

    def write(self, path, text):
        (self.home.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home.path / path).write_text(text)
        return self.home.path / path

    # Notifications

    def notices(self, text):
        return [each for each in self.notifications if text in f"{each.title}\n{each.body}"]

    def notification(self, text):
        return wait_for(lambda: self.notices(text), lambda: f"{text!r} among {self.notifications}")[-1]

    # The menu, as the panel gets it

    def items(self):
        return bus.get(WATCHER, "/StatusNotifierWatcher", WATCHER, "RegisteredStatusNotifierItems")

    def owner(self):
        return wait_for(self.items, "the icon")[-1].partition("/")[0].rstrip("@")

    def menu(self, *path):
        """The rows of the menu, or of a submenu, as (label, is enabled, id)."""
        node = bus.call(self.owner(), "/Menu", "com.canonical.dbusmenu", "GetLayout", "iias", (0, -1, []))[1]
        for step in (*path, None):
            rows = [child[1] for child in node[2] if "label" in child[1][1]]
            labels = [row[1]["label"][1].replace("__", "_") for row in rows]
            if step is None:
                return [
                    (label, row[1].get("enabled", ("b", True))[1], row[0])
                    for label, row in zip(labels, rows, strict=True)
                ]
            node = next((row for label, row in zip(labels, rows, strict=True) if step in label), (0, {}, []))

    def labels(self, *path):
        return [label for label, _, _ in self.menu(*path)]

    def row(self, *path):
        def found():
            return [row for row in self.menu(*path[:-1]) if path[-1] in row[0]]

        return wait_for(found, lambda: f"{path} among {self.labels()}, {self.labels(*path[:-1])}")[0]

    # The screen, as the user sees it

    def xdotool(self, *arguments):
        command, environment = ["xdotool", *map(str, arguments)], {**os.environ, "DISPLAY": self.screen}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60).stdout

    def hover(self, x, y):
        """In two steps, since a toolkit takes a pointer that has only jumped for one that has not moved."""
        self.xdotool("mousemove", x - 2, y, "sleep", 0.1, "mousemove", x, y, "sleep", 0.1)

    def click_at(self, x, y, button=1):
        self.hover(x, y)
        self.xdotool("click", button)

    def screenshot(self, name=None):
        """With SCREENSHOTS set to a folder, named ones are kept there."""
        image = ImageGrab.grab(xdisplay=self.screen).convert("RGB")
        if name and (folder := self.home.outer_environment.get("SCREENSHOTS")):
            image.save(Path(folder, f"{self.name}-{name}.png"))
        return image

    def shows(self, text):
        return reading.places_of(text, reading.lines_of(self.screenshot()))

    def see(self, text, timeout=60):
        """Waits for the words to be on the screen, and says where."""

        def instead():
            lines = reading.lines_of(self.screenshot("failure"))
            return f"{text!r} among {[' '.join(word for word, _, _ in line) for line in lines]}"

        return wait_for(lambda: reading.find(text, self.screenshot()), instead, timeout)[0]

    def see_banner(self, text):
        """A brief one may come and go during one reading, so the pictures are taken first."""
        self.notification(text)
        pictures = [time.sleep(0.6) or self.screenshot() for _ in range(4)]
        places = (reading.places_of(text, reading.lines_of(each)) for each in pictures)
        return next(filter(None, places), [None])[0] or self.see(text)

    def _icon_at(self, state):
        left, top, _, _ = self.panel_box
        panel = self.screenshot().crop(self.panel_box)
        pixels, places = panel.load(), itertools.product(range(panel.width), range(panel.height))
        shades = COLOURS[state], [part * 240 / 255 for part in COLOURS[state]]  # GNOME dims its icons
        near = [at for at in places if min(math.dist(pixels[at], shade) for shade in shades) < 6]
        if len(near) < 12:
            return None
        x, y = (sorted(each)[len(near) // 2] for each in zip(*near, strict=True))
        return left + x, top + y

    def icon_is(self, state):
        """By the pixels on the panel."""
        return wait_for(lambda: self._icon_at(state), lambda: (self.screenshot("failure"), state)[1], interval=0.1)

    def click_the_icon(self):
        self.click_at(*wait_for(lambda: next(filter(None, map(self._icon_at, COLOURS)), None), "the icon"))

    def open_menu(self):
        self.click_the_icon()
        self.see("Open window")

    def point_at(self, *path):
        """Opens the real menu, and goes to the row with the mouse."""
        self.row(*path)
        self.open_menu()
        for step in path[:-1]:
            self.click_at(*self.see(step))
        self.hover(*self.see(path[-1]))

    def click(self, *path):
        self.point_at(*path)
        self.choose()

    def choose(self):
        self.xdotool("click", 1)
        wait_for(lambda: not self.shows("Open window"), "the menu to close")

    def press_button(self, title, label):
        self.hover(*self.see(title))
        self.click_at(*self.see(label))

    # The window

    def press_the_main_button(self):
        """By its colour, which it has only once it takes clicks."""
        from opencode_tray.tray.window.parts.theme import COLOURS

        def place():
            flat = Image.new("RGB", (WIDTH, HEIGHT), COLOURS["accent"][0])
            match = ImageChops.difference(self.screenshot(), flat).convert("L").point(lambda gap: 255 * (not gap))
            return match.filter(ImageFilter.MinFilter(5)).getbbox()

        _, _, right, bottom = wait_for(place, "the main button", interval=0.2)
        self.click_at(right - 30, bottom - 12)  # a switch above it has the same colour

    # Terminals

    def in_a_terminal(self, command, **options):
        return self.home.start([*self.terminal.split(), *command], **options)

    def type_a_line(self):
        self.xdotool("key", "x", "Return")
