"""The icon on Windows. packaging/wine.sh runs these under Wine."""

import ctypes
from pathlib import Path

import psutil
import pytest

from tests.support.model import run
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("win32")


_UP, _DOWN, _RIGHT, _ENTER, _ESCAPE = 0x26, 0x28, 0x27, 0x0D, 0x1B


def windows(class_part, pid=None, visible=True):
    user, found = ctypes.windll.user32, []

    @ctypes.WINFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p)
    def visit(handle, _):
        window, name, owner = ctypes.c_void_p(handle), ctypes.create_unicode_buffer(200), ctypes.c_ulong()
        user.GetClassNameW(window, name, 200)
        user.GetWindowThreadProcessId(window, ctypes.byref(owner))
        if class_part in name.value and pid in (None, owner.value) and (not visible or user.IsWindowVisible(window)):
            found.append(window)
        return True

    user.EnumWindows(visit, None)
    return found


def press(*keys):
    for key in keys:
        for flags in (0, 2):
            ctypes.windll.user32.keybd_event(key, 0, flags, 0)


def open_menu():
    """Sends the icon what the taskbar sends for a right click."""

    def click():
        for window in windows("SystemTrayIcon", visible=False):
            ctypes.windll.user32.PostMessageW(window, 0x400 + 11, 0, 0x205)

    wait_for(lambda: windows("#32768") or click(), "the menu", interval=0.5)


def screenshot(home, name):
    from PIL import ImageGrab

    image = ImageGrab.grab().convert("RGB")
    if folder := home.outer_environment.get("SCREENSHOTS"):
        image.save(Path(folder, f"{name}.png"))
    return image


def test_the_icon_its_notification_and_a_click_in_its_menu(home, opencode1, tray):
    running, server = tray(()), opencode1.serve("R&D")
    running.instance(sight="stream")
    server.prompt(run("echo clicked"))
    running.request()
    open_menu()
    press(_DOWN, _DOWN, _RIGHT)  # past the headline, to the request
    wait_for(lambda: len(windows("#32768")) == 2, "the submenu")
    screenshot(home, "windows-menu")
    press(_ENTER)
    running.event("SessionFinished")

    psutil.Process(server.pid).kill()
    running.event("OpenCodeKilled", exit_code=15)
    if hasattr(ctypes.windll.ntdll, "wine_get_version"):  # Windows itself shows a toast, which is no window of ours
        wait_for(lambda: windows("tooltips_class32"), "the balloon")
    screenshot(home, "windows-killed")
    assert running.status()["problems"] == []
    open_menu()
    press(_UP, _ENTER)
    assert running.process.wait(30) == 0


def test_a_dialog_opens(home, tray):
    running = tray(())
    open_menu()
    press(_DOWN, _DOWN, _ENTER)
    (window,) = wait_for(lambda: windows("TkTopLevel"), running.diagnosis)
    screenshot(home, "windows-dialog")
    ctypes.windll.user32.PostMessageW(window, 0x10, 0, 0)
    wait_for(lambda: not windows("TkTopLevel"))
    assert running.status()["problems"] == []
