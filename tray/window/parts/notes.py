"""Widgets that report in place: progress, an error, an empty page, and a figure."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from ....core.base.text import clip
from ..quoting import with_quotes
from .buttons import Button
from .glyphs import draw_dot, draw_glyph, draw_state
from .layout import Part, column, restyle, row
from .text import CENTRE, Label, Line, Prose, without_shortcuts
from .theme import Tone
from .timing import after

_BRIEF_MS, _SLOW_SECONDS = 6000, 0.4
_LONGEST = 1000


class Note(QFrame):
    """A message strip, with a button or a progress bar if needed. It is hidden while it has no text."""

    changed = Signal()

    def __init__(self, parent: QWidget | None = None, is_verbatim: bool = False) -> None:
        """One that quotes an agent's command `is_verbatim`, since backticks mean something there."""
        # A note that is shown before it is laid out needs a parent, or it would be a window.
        super().__init__(parent)
        self._is_verbatim = is_verbatim
        self._text, self._bar = Prose("Note"), QProgressBar(textVisible=False, minimum=0, maximum=0)
        self._remedy: Callable[[], object] = self.clear
        self._button = Button("", lambda: self._remedy())
        self._bar.setFixedWidth(60)
        self._bar.setAccessibleName("Progress")
        self._timer = QTimer(self, singleShot=True, interval=_BRIEF_MS)
        self._timer.timeout.connect(self.clear)
        self.setLayout(inside := row((self._text, 1), self._bar, self._button, gap=12))
        inside.setContentsMargins(12, 8, 10, 8)  # the style sheet would reset the frame's own
        self.clear()

    def text(self) -> str:
        return self._text.toPlainText()

    def say(self, text: str, tone: Tone = "off", button: str = "", remedy: Callable[[], object] | None = None) -> None:
        self._timer.stop()
        self._text.show_text(clip(text if self._is_verbatim else with_quotes(text), _LONGEST))
        self._bar.hide()
        self._button.setText(without_shortcuts(button))
        self._button.setVisible(bool(button))
        self._remedy = remedy or self.clear
        restyle(self, "tone", tone)
        self.setVisible(bool(text))
        self.changed.emit()

    def scroll_past(self, lines: int) -> None:
        self._text.scroll_past(lines)

    def fail(self, text: str) -> None:
        self.say(text, "down")

    def confirm(self, text: str) -> None:
        self.say(text, "healthy")
        self._timer.start()

    def wait(self, text: str) -> None:
        self.say(text, "working")
        self._bar.show()

    def wait_while(self, is_under_way: Callable[[], bool], text: str) -> None:
        """Show progress if the job is still under way after a moment."""
        after(self, _SLOW_SECONDS, lambda: self.wait(text) if is_under_way() else None)

    def clear_an_error(self) -> None:
        if self.property("tone") == "down":
            self.clear()

    def clear(self) -> None:
        self.say("")


class Emblem(QWidget):
    def __init__(self, glyph: str) -> None:
        super().__init__()
        self._glyph = glyph
        self.setFixedSize(64, 64)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_dot(painter, QPointF(32, 32), "working_wash", 32)
            draw_glyph(painter, self._glyph, QPointF(32, 32), "working_ink", 1.9)


class Empty(QFrame):
    """The placeholder for an empty list: what will come there, and how to bring that about."""

    def __init__(self, glyph: str, *buttons: Part) -> None:
        super().__init__()
        self._heading, self._text = Label(look="heading"), Label(look="muted", wraps=True)
        for label in (self._heading, self._text):
            label.setAlignment(CENTRE)
        words = row(None, (self._text, 4), None)
        self.setLayout(
            column(None, row(None, Emblem(glyph), None), self._heading, words, row(None, *buttons, None), None, gap=12)
        )

    def say(self, heading: str, text: str) -> None:
        self._heading.setText(heading)
        self._text.setText(text)


class Figure(QFrame):
    def __init__(self, caption: str, look: str = "card") -> None:
        super().__init__()
        self._caption, self._value = Line(caption, "hint"), Line("", "title" if look == "card" else "strong")
        self.setProperty("look", look)
        self.setLayout(column(self._caption, self._value, gap=2))
        self.setContentsMargins(*((16, 11, 8, 11) if look == "card" else (11, 8, 6, 8)))

    def show_value(self, value: str, caption: str = "") -> None:
        self._value.setText(value or "–")
        if caption:
            self._caption.setText(caption)
        self.setAccessibleName(f"{self._caption.text()}: {value or 'none'}")


class StateGlyph(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._state = "off"
        self.setFixedSize(22, 22)

    def show_state(self, state: str) -> None:
        self._state = state
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_state(painter, self._state, QRectF(self.rect()).center(), 10)


class Dot(QWidget):
    def __init__(self, tone: str = "off") -> None:
        super().__init__()
        self._tone = tone
        self.setFixedSize(12, 12)

    def show_tone(self, tone: str) -> None:
        self._tone = tone
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_dot(painter, QRectF(self.rect()).center(), self._tone, 5)
