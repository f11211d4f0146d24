"""Saving copies of files as they were before a session changed them."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from ....core.base.text import clock, count, joined
from ....core.service import commands
from ....core.state.model import far_machine_of, without_machine
from ....core.state.model.transcript import EarlierFile, Rescuable, Rescued
from ....core.wording.names import on, with_its_machine
from ..link import Link
from ..parts.buttons import Button, Perform
from ..parts.layout import box, column, row
from ..parts.notes import Note
from ..parts.rows import Rows
from ..parts.text import RIGHT, Label, Line, draw_hint, draw_line
from ..quoting import with_quotes
from ..reading import Reading


class _Files(Rows[EarlierFile]):
    def words_for(self, item: EarlierFile) -> str:
        return joined(item.file, _when(item))

    def draw(self, painter: QPainter, place: QRectF, item: EarlierFile) -> None:
        taken = draw_hint(painter, place, _when(item), RIGHT)
        draw_line(painter, place.adjusted(0, 0, -taken - 12, 0), item.file)


def _when(item: EarlierFile) -> str:
    return f"before turn {item.turn}, {clock(item.time)}" if item.turn else ""


class RescueView(QWidget):
    def __init__(self, link: Link, perform: Perform) -> None:
        super().__init__()
        self._link, self._perform, self._session = link, perform, ""
        self._files, self._remark, self._note = (
            _Files("Files to rescue", 0.8),
            Label(look="hint", wraps=True),
            Note(self),
        )
        self._files.opened.connect(self._save_the_chosen)
        self._reading = Reading[Rescuable](self, link, self._show, lambda reason: self._show(Rescuable((), reason)))
        save_all = Button("Copy all", self._save_the_latest)
        self._buttons = box(row(None, save_all, Button("Copy this file", self._save_the_chosen, "primary")))
        heading = Line("Files as they were before it changed them", "strong")
        self.setLayout(column(heading, self._remark, (self._files, 1), self._note, self._buttons))

    def show_session(self, session: str, occasion: object) -> None:
        if session != self._session:
            self._session = session
            self._note.clear()
            self._show(Rescuable((), "Reading…"))
        self._reading.follow(commands.ListRescuable(session) if session else None, occasion)

    def showEvent(self, event: QShowEvent) -> None:
        self._reading.again()
        super().showEvent(event)

    def _show(self, found: Rescuable) -> None:
        place = on("a new folder", far_machine_of(self._session))
        promise = f"You get copies in {place}. Nothing in the project changes." if found.files else ""
        self._remark.setText(" ".join(filter(None, (promise, with_quotes(found.remark)))))
        self._files.show_items(found.versions or tuple(map(EarlierFile, found.files)))
        self._buttons.setVisible(bool(found.files))
        if found.files and not self._files.current():
            self._files.choose(self._files.items[0])

    def _save_the_chosen(self) -> None:
        if chosen := self._files.current():
            self._save((chosen.file,), chosen.turn)

    def _save_the_latest(self) -> None:
        self._save(tuple(dict.fromkeys(each.file for each in self._files.items)), None)

    def _save(self, files: tuple[str, ...], turn: int | None) -> None:
        is_far = bool(far_machine_of(self._session))

        def done(rescued: Rescued) -> None:
            text = f"Copied {count(len(rescued.copies), 'file')} to {with_its_machine(rescued.folder)}."
            text = f"{text} {rescued.remark}".strip()
            if is_far:
                folder = without_machine(rescued.folder)
                self._note.say(text, "healthy", "Copy the path", lambda: QApplication.clipboard().setText(folder))
            else:
                show = commands.OpenPlace(rescued.folder)
                self._note.say(text, "healthy", "Open folder", lambda: self._perform(show))

        self._link.send(commands.Rescue(self._session, files, turn=turn), done, self._note.fail)
