"""The icon on each system. Every one is a pystray icon; they differ in how it may be updated."""

import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from ....core.base.checks import Check, require
from ....core.base.problems import Report
from ....core.system.host import host
from ...menu.build import View
from ...menu.clicks import Act
from ...notices.route import Route
from ..notify.links import Links


class Wiring(Struct, frozen=True):
    """What a shell may call in the rest of the program."""

    act: Act
    report: Report
    links: Links
    # A notification that could not be shown may now be.
    try_notifications_again: Callable[[], None]
    # For a system that ends the process without letting `run` return, as at logout.
    clean_up: Callable[[], None]
    act_for_a_notification: Act
    # The shell's `room` has changed, or its menu opens and must show each turn's latest step.
    repaint: Callable[[], None] = lambda: None


class Shell(Protocol):
    @property
    def native_routes(self) -> Sequence[Route]:
        """This system's own notification routes, the best first."""

    @property
    def room(self) -> int:
        """How many entries its menu has room for."""

    def run(self) -> None:
        """Run the icon on the main thread until `stop`. `show` and `stop` may be called from any thread."""

    def show(self, view: View) -> None: ...

    def stop(self) -> None: ...


def choose(wiring: Wiring, with_icon: bool) -> Shell:
    if host.name == "linux":
        from .linux import LinuxShell

        return LinuxShell(wiring, with_icon)
    if not with_icon:
        from .bare import BareShell

        return BareShell(wiring)
    if sys.platform == "win32":
        from .windows import WindowsShell

        return WindowsShell(wiring)
    from .macos import MacShell

    return MacShell(wiring)


def trial_routes(wiring: Wiring) -> Sequence[Route]:
    if host.name != "linux":
        return choose(wiring, with_icon=False).native_routes
    from .linux import LinuxShell

    return [LinuxShell(wiring, with_icon=False).notify]  # to which a missing bus is a failure


def checks() -> Iterator[Check]:
    if host.name == "linux":
        from .linux import desktop_checks

        yield from desktop_checks()
    elif host.name == "macos":
        from ....core.system.macos import bundle, notification_permission

        remedy = "PyObjC is missing. Install opencode-tray again."
        yield Check("Menu bar", lambda: require(importlib.util.find_spec("AppKit"), "AppKit", remedy), is_vital=True)
        yield Check("Application", bundle.describe, is_about_the_icon=True)
        yield notification_permission.check()
