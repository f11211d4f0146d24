"""pystray's X11 icon, for a panel with only the older kind of tray. It can have no menu of its own."""

from collections.abc import Callable
from typing import Any

from PIL import Image
from pystray import _xorg
from Xlib import X

from ....core.base import paths
from ...menu.build import View
from .. import images


class X11Icon(_xorg.Icon):  # type: ignore[misc]
    def __init__(self, on_click: Callable[[], None]) -> None:
        self._on_click = on_click
        super().__init__(paths.APP, _opaque(images.draw("off")))
        # pystray handles clicks but never asks for them.
        self._window.change_attributes(event_mask=X.ExposureMask | X.StructureNotifyMask | X.ButtonPressMask)

    def _on_button_press(self, event: Any) -> None:
        if event.detail in (X.Button1, X.Button3):
            self._on_click()

    def paint(self, view: View) -> None:
        self.icon = _opaque(images.draw(view.state, has_news=view.has_news))
        self.title = view.tooltip.encode("latin-1", "replace").decode("latin-1")


def _opaque(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
