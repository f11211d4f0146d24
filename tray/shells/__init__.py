"""The icon on each system. Every one is a pystray icon; they differ in how it may be updated."""

import sys
from collections.abc import Callable
from typing import Protocol

from opencode_tray.tray.menu.build import View
from opencode_tray.tray.menu.rows import Action
from opencode_tray.tray.notify.routes import Route

Act = Callable[[Action], None]


class Shell(Protocol):
    @property
    def native_route(self) -> Route | None: ...

    def run(self) -> None:
        """On the main thread, until `stop`. The other two may be called from any thread."""

    def show(self, view: View) -> None: ...

    def stop(self) -> None: ...


def choose(act: Act, with_icon: bool) -> Shell:
    if sys.platform == "linux":
        from opencode_tray.tray.shells.linux import LinuxShell

        return LinuxShell(act, with_icon)
    elif not with_icon:  # noqa: RET505 (mypy reads the platforms only as one chain)
        from opencode_tray.tray.shells.bare import BareShell

        return BareShell()
    elif sys.platform == "win32":
        from opencode_tray.tray.shells.windows import WindowsShell

        return WindowsShell(act)
    else:
        from opencode_tray.tray.shells.macos import MacShell

        return MacShell(act)
