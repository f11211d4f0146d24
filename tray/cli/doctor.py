"""Checking what this system needs, with the remedy for each thing that is missing."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import Literal

from ...core.base import config, paths
from ...core.base.errors import TrayError, explain
from ...core.base.files import write_atomically
from ...core.opencode import binary, desktop
from ...core.opencode.v1 import plugin
from ...core.service import client
from ...core.system import programs, terminal, tmux
from ...core.watch.team_files import read_members
from .. import window as dialogs

Verdict = Literal["ok", "note", "FAIL"]


def _opencode() -> str:
    program = binary.find()
    if version := binary.version_of(program):
        return f"{version} at {program}"
    raise TrayError(f"{program} does not run. Install it again, with npm's install scripts allowed.")


def _settings() -> str:
    if mistakes := config.load()[1]:
        raise TrayError(" ".join(mistakes))
    return f"{paths.config_file()}{'' if paths.config_file().exists() else ' (none, so the defaults)'}"


def _state() -> str:
    write_atomically(trial := paths.state_dir() / "doctor.tmp", b"trial")
    trial.unlink()
    return str(paths.state_dir())


def _teams() -> str:
    members, problems = read_members()
    if problems:
        raise TrayError(" ".join(problem.text for problem in problems))
    return f"{len(members)} in {paths.teams_root()}"


def _tray() -> str:
    return str(client.call("status", timeout=10)["summary"])


def _needs(is_there: object, found: str, remedy: str) -> str:
    if not is_there:
        raise TrayError(remedy)
    return found


def _dialogs() -> str:
    dialogs.require_tk()
    return "Tk is there"


def _linux_checks() -> Iterator[tuple[str, bool, Callable[[], str]]]:
    from ..icon.dbus import Bus
    from ..icon.notify.freedesktop import NAME
    from ..icon.shells.linux import has_x11_tray
    from ..icon.shells.sni import WATCHER

    bus = Bus()
    bus.start()

    def panel() -> str:
        if bus.has_owner(WATCHER):
            return "a StatusNotifier tray"
        remedy = "No system tray. On GNOME, install the AppIndicator extension; with no desktop, use --headless."
        return _needs(os.environ.get("DISPLAY") and has_x11_tray(), "an X11 tray; the menu needs Tk", remedy)

    def notifications() -> str:
        remedy = "No notification service is running. Unless your desktop starts one on demand, install dunst."
        return _needs(bus.has_owner(NAME), "D-Bus", remedy)

    yield "Panel", False, panel
    yield "Notifications", False, notifications
    yield "Exit causes", False, _linux_exit_causes


def _linux_exit_causes() -> str:
    if sys.platform == "linux":
        from ...core.system.linux import exits as exits_linux

        if exits_linux.pidfd_keeps_status():
            return "from the pidfd"
        if exits_linux.open_connector():
            return "from the process connector"
    raise TrayError(
        "This kernel hides how a process ended once its parent knows, so some are Unknown. Use 6.15 or later."
    )


def _checks() -> Iterator[tuple[str, bool, Callable[[], str]]]:
    """Each one's name, whether the tray is broken without it, and the check."""
    yield "OpenCode", True, _opencode
    yield "Settings", True, _settings
    yield "State folder", True, _state
    yield "Teammates", True, _teams
    yield "Tray", False, _tray
    if sys.platform == "linux":
        yield from _linux_checks()
    elif sys.platform == "darwin":
        remedy = "PyObjC is missing. Run `pip install pyobjc-framework-Quartz`."
        yield "Menu bar", True, lambda: _needs(importlib.util.find_spec("AppKit"), "AppKit", remedy)
        shown_as = "osascript; allow Script Editor in System Settings, Notifications"
        yield "Notifications", False, lambda: _needs(shutil.which("osascript"), shown_as, "Add /usr/bin to PATH.")
    if sys.platform == "win32":
        remedy = (
            "Not found, so teammates open in a plain console. Get it with `winget install Microsoft.WindowsTerminal`."
        )
        yield "Windows Terminal", False, lambda: _needs(programs.find("wt"), "found", remedy)
    else:
        yield "tmux", False, lambda: tmux.command(None)[0]
        yield "Terminal", False, lambda: _needs(terminal.is_available(), "found", "None can be opened. Set TERMINAL.")
    yield "Dialogs", False, _dialogs
    yield "git", False, lambda: _needs(programs.find("git"), "found", "Not found. Install it to use --worktree.")
    yield "Desktop", False, lambda: str(desktop.find())
    hint = "Not installed. `opencode-tray plugin install` lets you answer 1.x terminals from the tray."
    yield "Plugin", False, lambda: _needs(plugin.is_installed(), str(plugin.path()), hint)


def examine() -> Iterator[tuple[Verdict, str, str]]:
    for name, is_vital, check in _checks():
        try:
            yield "ok", name, check()
        except (TrayError, OSError) as error:
            yield "FAIL" if is_vital else "note", name, explain(error)
