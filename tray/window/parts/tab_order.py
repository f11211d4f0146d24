"""Tab goes through widgets in the order in which they were made, unless it is told otherwise."""

import itertools
from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget


def follow_the_layout(widget: QWidget) -> None:
    for first, second in itertools.pairwise(_stops_in(widget.window())):
        QWidget.setTabOrder(first, second)


def _stops_in(thing: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(thing, QLayout):
        for item in filter(None, map(thing.itemAt, range(thing.count()))):
            yield from _stops_in(item.widget() or item.layout())
    elif isinstance(thing, QScrollArea):
        yield from _stops_in(thing.widget())
    elif thing and thing.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield thing
    elif thing:
        yield from _stops_in(thing.layout())
