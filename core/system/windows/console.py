"""The window of another process's console."""

import ctypes
import sys
from ctypes.wintypes import HWND

assert sys.platform == "win32"


def raise_window(pid: int) -> bool:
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
