"""The icon on each system. Every one is a pystray icon; they differ in how it may be updated."""

import importlib.util
import shutil
from collections.abc import Iterator
from typing import Protocol

from ....core.base.checks import Check, require
from ....core.base.problems import Report
from ....core.system.host import host
from ..menu.build import View
from ..menu.clicks import Act
from ..notify.routes import Route


class Shell(Protocol):
    @property
    def native_route(self) -> Route | None: ...

    def run(self) -> None:
        """On the main thread, until `stop`. The other two may be called from any thread."""

    def show(self, view: View) -> None: ...

    def stop(self) -> None: ...


def choose(act: Act, report: Report, with_icon: bool) -> Shell:
    if host.name == "linux":
        from .linux import LinuxShell

        return LinuxShell(act, report, with_icon)
    if not with_icon:
        from .bare import BareShell

        return BareShell()
    if host.name == "windows":
        from .windows import WindowsShell

        return WindowsShell(act)
    from .macos import MacShell

    return MacShell(act)


def checks() -> Iterator[Check]:
    if host.name == "linux":
        from .linux import desktop_checks

        yield from desktop_checks()
    elif host.name == "macos":
        remedy = "PyObjC is missing. Run `pip install pyobjc-framework-Quartz`."
        yield Check("Menu bar", lambda: require(importlib.util.find_spec("AppKit"), "AppKit", remedy), is_vital=True)
        shown_as = "osascript; allow Script Editor in System Settings, Notifications"
        yield Check("Notifications", lambda: require(shutil.which("osascript"), shown_as, "Add /usr/bin to PATH."))
