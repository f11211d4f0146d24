"""The menu at the pointer, for a tray that can show none."""

from collections.abc import Sequence

from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from ...core.base.helpers import MenuEntry
from .parts.text import without_shortcuts


def choose_from(entries: Sequence[MenuEntry]) -> int | None:
    _fill(menu := QMenu(), entries)
    chosen = menu.exec(QCursor.pos())
    return int(chosen.data()) if chosen else None


def _fill(menu: QMenu, entries: Sequence[MenuEntry]) -> None:
    for entry in entries:
        text = without_shortcuts(entry.label)
        if not text:
            menu.addSeparator()
        elif entry.children:
            _fill(menu.addMenu(text), entry.children)
        else:
            action = menu.addAction(f"✓ {text}" if entry.checked else text)
            action.setData(entry.number)
            action.setEnabled(entry.number is not None)
