"""A diff whose lines take comments: by a click on a number, from the context menu, or with Enter."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QTextBlock, QTextCursor

from ....core.state.model.work_review import LineComment
from ..parts import theme
from ..parts.diff import Diff
from ..parts.glyphs import draw_glyph, fill
from ..parts.timing import after
from .comments import comment_on, line_of, places_of


class CommentedDiff(Diff):
    comment_asked = Signal(LineComment)  # the one that the line has, or an empty one

    def __init__(self) -> None:
        super().__init__("The changes")
        self._comments: dict[int, LineComment] = {}  # by the index of their line
        self._marked: tuple[object, ...] = ()
        self._pointed_at = -1
        self.setAccessibleDescription("Enter comments on the line of the cursor.")
        self.viewport().setMouseTracking(True)
        self._gutter.setMouseTracking(True)
        self._gutter.setCursor(Qt.CursorShape.PointingHandCursor)
        self._gutter.installEventFilter(self)
        self.cursorPositionChanged.connect(self.viewport().update)

    def mark(self, comments: Sequence[LineComment]) -> None:
        """Mark the comments' lines."""
        if (marked := (self._text, *map(line_of, comments))) != self._marked:
            self._marked, self._comments = marked, places_of(comments, self.lines)
        by_line = {line_of(each): each for each in comments}
        self._comments = {at: by_line[line_of(each)] for at, each in self._comments.items()}
        self.viewport().update()

    def go_to(self, comment: LineComment) -> None:
        """Put the cursor on a comment's line, if this diff has that."""
        if (at := next((at for at, each in self._comments.items() if each == comment), None)) is not None:
            self._put_the_cursor_on(at)

    def _put_the_cursor_on(self, at: int) -> None:
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(at)))
        after(self, 0, self.ensureCursorVisible)  # the form below is about to take some of its room

    def _ask(self, at: int) -> None:
        if self._takes_a_comment(at):
            self._put_the_cursor_on(at)
            self.comment_asked.emit(self._comments.get(at) or comment_on(self.lines[at]))

    def _takes_a_comment(self, at: int) -> bool:
        return 0 <= at < len(self.lines) and comment_on(self.lines[at]) is not None

    def _line_at(self, y: float) -> int:
        return next((block.blockNumber() for block, at in self._blocks_in_view() if at.top() <= y < at.bottom()), -1)

    def _point_at(self, at: int) -> None:
        if at != self._pointed_at:
            self._pointed_at = at
            self._gutter.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is getattr(self, "_gutter", None) and isinstance(event, QMouseEvent):
            self._point_at(at := self._line_at(event.position().y()))
            if event.type() == QEvent.Type.MouseButtonRelease and event.button() == Qt.MouseButton.LeftButton:
                self._ask(at)
            return True
        return super().eventFilter(watched, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._line_at(event.position().y()))
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(-1)
        super().leaveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self._ask(self.textCursor().blockNumber())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        at = self._line_at(event.pos().y()) if by_mouse else self.textCursor().blockNumber()
        menu = self.createStandardContextMenu(QPoint())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self._takes_a_comment(at):
            menu.addSeparator()
            menu.addAction("Comment on this line").triggered.connect(lambda: self._ask(at))
        menu.popup(event.globalPos())

    def _draw_behind(self, painter: QPainter, block: QTextBlock, place: QRectF) -> None:
        super()._draw_behind(painter, block, place)
        at = block.blockNumber()
        if at in self._comments:
            painter.fillRect(QRectF(0, place.top(), 3, place.height()), theme.colour("news"))
        if at == self.textCursor().blockNumber() and self._takes_a_comment(at):
            painter.setPen(theme.colour("news" if at in self._comments else "edge"))
            painter.drawRect(place.adjusted(-1, 0, 1, -1))

    def draw_numbers(self, painter: QPainter) -> None:
        super().draw_numbers(painter)
        height = self.fontMetrics().height()
        for block, place in self._blocks_in_view():
            at = block.blockNumber()
            if at in self._comments or (at == self._pointed_at and self._takes_a_comment(at)):
                badge = QRectF(0, place.top(), self._number_width, height)  # all of a number, or none
                fill(painter, badge, "news" if at in self._comments else "accent", 4)
                glyph, ink = ("comment", "card") if at in self._comments else ("plus", "on_accent")
                draw_glyph(painter, glyph, QPointF(badge.center()), ink, height / 19)
