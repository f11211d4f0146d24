"""macOS: pystray's icon, with every AppKit call moved to the main thread. Any other crashes the process."""

from typing import Any

from PyObjCTools import AppHelper
from pystray import _darwin

from ....core.base import paths
from .. import images
from ..menu.build import View
from ..menu.clicks import Act
from ..notify.routes import through_osascript
from .items import Painter

_ACCESSORY = 1  # NSApplicationActivationPolicyAccessory: no Dock icon


class _Clicks(dict[int, Any]):
    def __missing__(self, _number: int) -> Any:
        return lambda _icon: None  # its row has gone since the menu opened


class MacShell(_darwin.Icon):  # type: ignore[misc]
    def __init__(self, act: Act) -> None:
        super().__init__(paths.APP, images.draw("off"))
        self._app.setActivationPolicy_(_ACCESSORY)
        self.native_route = through_osascript
        self._painter = Painter(act)
        self._clicks = _Clicks()

    def run(self) -> None:
        # Not pystray's, which shows the icon from another thread and answers Ctrl+C by exiting on the spot.
        self._app.run()

    def show(self, view: View) -> None:
        AppHelper.callAfter(self._painter.paint, self, view)

    def stop(self) -> None:
        AppHelper.callAfter(self._stop)

    def _update_menu(self) -> None:
        """pystray looks a click up by its position in the newest menu, which may not be the one that is open."""
        self._clicks = _Clicks()
        super()._update_menu()
        if self._menu_handle:  # type: ignore[has-type]
            self._menu_handle = (self._menu_handle[0], self._clicks)  # type: ignore[has-type]

    def _create_menu_item(self, descriptor: Any, callbacks: Any) -> Any:
        item = super()._create_menu_item(descriptor, callbacks)
        if hasattr(descriptor, "number"):
            item.setTag_(descriptor.number)
            self._clicks[descriptor.number] = descriptor
        return item
