"""The icon on each system. Every one is a pystray icon; they differ in how it may be updated."""

import sys
from collections.abc import Callable
from typing import Protocol

from ..menu.build import View
from ..menu.rows import Action
from ..notify.routes import Route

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
        from .linux import LinuxShell

        return LinuxShell(act, with_icon)
    elif not with_icon:  # noqa: RET505 (mypy reads the platforms only as one chain)
        from .bare import BareShell

        return BareShell()
    elif sys.platform == "win32":
        from .windows import WindowsShell

        return WindowsShell(act)
    else:
        from .macos import MacShell

        return MacShell(act)
