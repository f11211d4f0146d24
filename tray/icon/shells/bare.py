"""No icon, on Windows and macOS."""

import threading

from ....core.system.host import host
from ..menu.build import View
from ..notify.routes import Route, through_osascript


class BareShell:
    def __init__(self) -> None:
        self.native_route: Route | None = through_osascript if host.name == "macos" else None
        self._stopped = threading.Event()

    def run(self) -> None:
        self._stopped.wait()

    def show(self, view: View) -> None:
        """There is nothing to show it on."""

    def stop(self) -> None:
        self._stopped.set()
