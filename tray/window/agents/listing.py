"""The list of the menu's entries, all of them, in sections."""

import itertools
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QPainter

from ....core.base.text import joined
from ...menu.rows import Entry, Rank
from ..parts import theme
from ..parts.glyphs import STATES, draw_glyph, draw_state
from ..parts.rows import Rows
from ..parts.text import RIGHT, draw_line
from .entries import doing_of, place_of, project_of, state_of, task_of
from .order import Order, heading_of, held_order, section_of, sorted_order

_ROOM_FOR_A_BRANCH = 50  # with less beside the task, it is left out


class Listing(Rows[Entry]):
    released = Signal()  # the keyboard or the pointer has left it
    digit_typed = Signal(QKeyEvent)
    paged = Signal(int)  # Space asks for a page down in what is shown beside it, and Shift+Space for one up

    def __init__(self, mark_for: Callable[[Entry], str]) -> None:
        """`mark_for` gives the word on an entry's draft or error, if it has one."""
        super().__init__("Agents", 2.3)
        self.branches: Mapping[str, str] = {}  # by folder
        self.is_out_of_order = False
        self._mark_for, self._headings = mark_for, dict[int, str]()
        self._order: Order = {}
        self.setUniformItemSizes(False)

    def is_being_read(self) -> bool:
        return self.hasFocus() or self.viewport().underMouse()

    def show_entries(self, entries: Sequence[Entry], words: str, holds_still: bool) -> None:
        """Show the entries that have all of `words`."""
        fresh = sorted_order(entries, self._order, current.key if (current := self.current()) else "")
        self._order = held_order(entries, self._order, self.viewport().underMouse()) if holds_still else fresh
        self.is_out_of_order = self._order != fresh
        by_key, wanted = {each.key: each for each in entries}, words.casefold().split()
        shown = [by_key[key] for key in self._order if not wanted or self._has_all(by_key[key], wanted)]
        earlier, self._headings, start = self._headings, {}, 0
        for section, run in itertools.groupby(shown, lambda each: self._order[each.key]):
            members = list(run)
            self._headings[start] = heading_of(section, members, shown)
            start += len(members)
        self.show_items(shown)
        if earlier.keys() != self._headings.keys():
            self.doItemsLayout()

    def _has_all(self, entry: Entry, words: list[str]) -> bool:
        others = (each.title for each in entry.subject.left_behind)
        text = joined(self.words_for(entry), section_of(entry), *others).casefold()
        return all(word in text for word in words)

    def heading_above(self, number: int) -> str:
        return self._headings.get(number, "")

    def key_of(self, item: Entry) -> str:
        return item.key

    def words_for(self, item: Entry) -> str:
        waits, branch = "needs you" * (item.rank == Rank.WAITING), place_of(item, self.branches)
        return joined(task_of(item), project_of(item), waits, doing_of(item), branch, self._mark_for(item))

    def draw(self, painter: QPainter, place: QRectF, item: Entry) -> None:
        line, small = self.fontMetrics().height() + 2, theme.font(is_small=True)
        state = state_of(item) if self.isEnabled() else "off"
        first = QRectF(place.left() + 24, place.center().y() - line, place.width() - 20, line)
        second = first.translated(0, line)
        draw_state(painter, state, QPointF(place.left() + 7, first.center().y()))
        title = draw_line(
            painter, first, task_of(item), "text" if self.isEnabled() else "muted", theme.font(is_bold=True)
        )
        branch, room = place_of(item, self.branches), first.adjusted(title + 22, 0, 0, 0)
        if branch and room.width() >= min(_ROOM_FOR_A_BRANCH, QFontMetrics(small).horizontalAdvance(branch) + 2):
            taken = draw_line(painter, room, branch, "muted", small, RIGHT)
            if not item.subject.worktree:
                draw_glyph(painter, "branch", QPointF(first.right() - taken - 7, first.center().y()), "muted", 0.65)
        if mark := self._mark_for(item):
            second.setRight(second.right() - draw_line(painter, second, mark, "attention_ink", small, RIGHT) - 8)
        project, doing, for_doing = project_of(item), doing_of(item), second.width() / 2
        width_of = QFontMetrics(small).horizontalAdvance
        if item.stage == "conflicts" and width_of(f"{project}   {doing}") > second.width():  # with whom matters most
            doing = doing.replace("conflicts with", "vs", 1)
            for_doing = min(width_of(doing.partition(" · ")[0] + "…") + 7, second.width() * 0.8)
        if project:
            room = second.adjusted(0, 0, -for_doing, 0)
            second.setLeft(second.left() + draw_line(painter, room, project, "muted", small) + 7)
        ink = f"{STATES[state][1]}_ink" if item.rank <= Rank.NEW else "muted"
        draw_line(painter, second, doing, ink, small)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.paged.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.text().isdigit():
            self.digit_typed.emit(event)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        was_handled = super().event(event)
        if event.type() in (QEvent.Type.Leave, QEvent.Type.FocusOut):
            self.released.emit()
        return was_handled
