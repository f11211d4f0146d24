"""A control for each kind of setting."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec.inspect
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from ....core.base import config
from ....core.base.errors import BadInput
from ....core.base.redact import MASK
from ....core.base.settings import Settings
from ....core.wording.settings import Described
from ..parts.fields import Choice, LineField, Switch, TextField
from ..parts.layout import column, row
from ..parts.text import Label
from ..quoting import with_quotes

_NUMBER_WIDTH, _WORD_WIDTH = 110, 220


class Setting(QFrame):
    """A name, what it means, and its control."""

    def __init__(
        self, name: str, meaning: str, control: QWidget, place: Literal["before", "after", "below"] = "after"
    ) -> None:
        super().__init__()
        self.error, self._switch = Label(look="error", wraps=True), control if isinstance(control, Switch) else None
        control.setAccessibleDescription(meaning)
        self._name = Label(name, wraps=True)
        self.meaning = Label(meaning, "hint", wraps=True)
        words = column(self._name, *([self.meaning] if meaning else []), self.error, gap=1)
        self.error.hide()
        if place == "below":
            self.setLayout(column(words, control, gap=6))
        elif place == "before":
            self.setLayout(row(control, (words, 1)))
        else:
            self.setLayout(row((words, 1), control, gap=16))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Toggle a switch when its name is clicked."""
        if self._switch and self._name.geometry().contains(event.position().toPoint()):
            self._switch.click()


class Editor(Setting):
    def __init__(self, described: Described, group: str, edited: Callable[[], None]) -> None:
        self.place = described.section, described.key
        ends_a_sentence = described.name[0].islower()  # which its group begins
        name = f"{group} {described.name}" if ends_a_sentence else described.name
        self._control = _control_for(name, config.type_of(*self.place), edited)
        self._saved: Any = None
        self._unmasked: dict[str, list[str]] = {}  # by how they are shown, which may be alike
        is_wide = isinstance(self._control, TextField)
        super().__init__(
            described.name,
            described.meaning,
            self._control,
            "below" if is_wide else "before" if ends_a_sentence else "after",
        )

    def show_saved(self, settings: Settings, keeps_an_edit: bool) -> None:
        is_edited = keeps_an_edit and self._saved is not None and self.is_edited()
        value, shown = config.values_of(settings)[self.place], config.shown(settings)[self.place[0]][self.place[1]]
        if isinstance(value, tuple):  # a line with a password is shown masked, and saved as it was
            pairs = list(zip(shown, value, strict=True))
            self._unmasked.update({line: [real for each, real in pairs if each == line] for line in shown})
        self._saved = (
            shown if isinstance(shown, bool) else "\n".join(shown) if isinstance(value, tuple) else _written(shown)
        )
        if not is_edited and self.is_edited():
            self._set(self._saved)
            self.error.hide()

    def take_focus(self) -> None:
        self._control.setFocus()

    def is_edited(self) -> bool:
        return bool(self._typed() != self._saved)

    def value(self) -> Any:
        """Return the checked value. If it is bad, show why beside the control and raise BadInput."""
        typed: Any = self._typed()
        if isinstance(self._control, TextField):
            typed = self._unmask([line for line in typed.splitlines() if line.strip()])
        try:
            if isinstance(typed, list) and any(MASK in line for line in typed):
                raise BadInput(f"A line that you have changed has {MASK} in it. Type what that stands for.")
            if isinstance(typed, str) and MASK in typed:
                raise BadInput(f"It has {MASK} in it. Type what that stands for.")
            value = config.checked(*self.place, typed)
        except BadInput as error:
            self.error.set_text_or_hide(with_quotes(str(error)).replace(".".join(self.place), "It"))
            raise
        self.error.hide()
        return value

    def _unmask(self, lines: list[str]) -> list[str]:
        """Restore the real text of masked lines. Those that look alike stay masked if their number has changed."""
        known = {line: iter(real) for line, real in self._unmasked.items() if lines.count(line) == len(real)}
        return [next(known[line]) if line in known else line for line in lines]

    def _typed(self) -> str | bool:
        match self._control:
            case Switch():
                return self._control.isChecked()
            case Choice():
                return self._control.currentText()
            case LineField():
                return self._control.text()
        return self._control.toPlainText()

    def _set(self, value: Any) -> None:
        match self._control:
            case Switch():
                self._control.setChecked(value)
            case Choice():
                self._control.setCurrentText(value)
            case LineField():
                self._control.setText(value)
            case TextField():
                self._control.setPlainText(value)


def _written(value: str | float) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def _control_for(name: str, annotation: Any, edited: Callable[[], None]) -> Switch | Choice | LineField | TextField:
    match kind := msgspec.inspect.type_info(annotation):
        case msgspec.inspect.BoolType():
            (switch := Switch(name)).toggled.connect(lambda _on: edited())
            return switch
        case msgspec.inspect.LiteralType(values=values):
            (choice := Choice(name, map(str, values))).currentTextChanged.connect(lambda _text: edited())
            choice.setFixedWidth(_NUMBER_WIDTH)
            return choice
        case msgspec.inspect.VarTupleType():
            (lines := TextField(name, "", 3)).textChanged.connect(edited)
            lines.grow_up_to(8)
            return lines
    (field := LineField(name)).textChanged.connect(lambda _text: edited())
    field.setFixedWidth(_WORD_WIDTH if isinstance(kind, msgspec.inspect.StrType) else _NUMBER_WIDTH)
    return field
