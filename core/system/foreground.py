"""Raising the desktop window that a process runs in. Wayland allows no such thing."""

import contextlib
import os
import sys
from collections.abc import Iterable

import psutil

from . import programs
from .process import ancestry, environment_of


def raise_window(pid: int) -> bool:
    if sys.platform == "win32":
        return _raise_console(pid)
    elif sys.platform == "darwin":  # noqa: RET505 (mypy reads the platforms only as one chain)
        bundle = bundle_of(_programs_above(pid))
        return bool(bundle) and programs.run(["/usr/bin/open", bundle]).returncode == 0
    else:
        return bool(os.environ.get("DISPLAY")) and _raise_x11(pid)


def _programs_above(pid: int) -> Iterable[str]:
    for process in ancestry(pid):
        with contextlib.suppress(psutil.Error):
            yield process.exe()


def bundle_of(program_paths: Iterable[str]) -> str:
    """The nearest application among them. Python's own bundle is not a terminal."""
    bundles = (path.partition(".app/")[0] + ".app" for path in program_paths if ".app/" in path)
    return next((bundle for bundle in bundles if not bundle.endswith("/Python.app")), "")


def _raise_x11(pid: int) -> bool:
    from Xlib import X, display
    from Xlib.protocol.event import ClientMessage

    connection = display.Display()
    root = connection.screen().root

    def values(window: object, name: str) -> list[int]:
        found = connection.create_resource_object("window", window).get_full_property(connection.get_atom(name), 0)
        return list(found.value) if found else []

    windows = values(root.id, "_NET_CLIENT_LIST")
    # One terminal process may own many windows; the variable, where there is one, says which.
    own_window = environment_of(pid).get("WINDOWID")
    named = [window for window in windows if str(window) == own_window]
    owned = (w for process in ancestry(pid) for w in windows if values(w, "_NET_WM_PID") == [process.pid])
    target = named[0] if named else next(owned, None)
    if target is None:
        return False
    from_a_pager = (32, [2, X.CurrentTime, 0, 0, 0])
    message = ClientMessage(window=target, client_type=connection.get_atom("_NET_ACTIVE_WINDOW"), data=from_a_pager)
    root.send_event(message, X.SubstructureRedirectMask | X.SubstructureNotifyMask)
    connection.sync()
    return True


if sys.platform == "win32":

    def _raise_console(pid: int) -> bool:
        import ctypes
        from ctypes.wintypes import HWND

        kernel, user = ctypes.windll.kernel32, ctypes.windll.user32
        kernel.GetConsoleWindow.restype = user.GetAncestor.restype = HWND
        kernel.FreeConsole()
        if not kernel.AttachConsole(pid):
            return False
        root_owner, restore = 3, 9  # Windows Terminal owns a hidden stand-in for each console
        window = HWND(user.GetAncestor(HWND(kernel.GetConsoleWindow()), root_owner))
        if not user.IsWindowVisible(window):
            return False
        if user.IsIconic(window):
            user.ShowWindow(window, restore)
        return bool(user.SetForegroundWindow(window))
