"""Setting up the phone: a button makes a topic, shows it as a QR code, and sends a test."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from ....core.base import phone_address
from ....core.base.errors import BadInput
from ....core.base.phone_address import Topic
from ....core.base.settings import SettingsOnDisk
from ....core.service import commands
from ....core.wording import phone as words
from ..link import Link
from ..parts.buttons import Button, IrreversibleButton
from ..parts.fields import LineField
from ..parts.layout import MARGIN, box, column, row
from ..parts.notes import Note
from ..parts.text import Label, Prose
from ..quoting import with_quotes
from .editors import Setting

_SQUARE = 4  # in pixels


class QrCode(QWidget):
    """It is black on white in a dark theme too, since not every camera reads a code the other way round."""

    def __init__(self) -> None:
        super().__init__()
        self._squares: list[list[bool]] = []

    def show_link(self, link: str) -> None:
        from ...phone import qr

        self._squares = qr.squares(link)
        self.setFixedSize(side := len(self._squares) * _SQUARE, side)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            for y, squares in enumerate(self._squares):
                for x in (x for x, is_dark in enumerate(squares) if is_dark):
                    painter.fillRect(x * _SQUARE, y * _SQUARE, _SQUARE, _SQUARE, Qt.GlobalColor.black)


class _Subscribing(QFrame):
    """The topic and its codes. They are a secret, so they are shown only when asked for."""

    def __init__(self) -> None:
        super().__init__()
        self._steps = Prose("How to subscribe")
        self._codes = [(QrCode(), Label(look="caption")) for _ in range(2)]
        codes = row(*(column(caption, code, None, gap=4) for code, caption in self._codes), None, gap=24)
        self.setLayout(column(self._steps, codes, Label(words.KEEP_IT_SECRET, "hint", wraps=True), gap=10))
        self.hide()

    def show_topic(self, topic: Topic) -> None:
        self._steps.show_text(words.how_to_subscribe(topic))
        links = iter(words.links_to(topic).items())
        for code, label in self._codes:
            caption, link = next(links, ("", ""))
            label.set_text_or_hide(caption)
            code.setVisible(bool(link))
            code.setAccessibleName(f"QR code. {caption}")
            if link:
                code.show_link(link)
        self.show()


class PhoneSetUp(QFrame):
    def __init__(self, link: Link, saved: Callable[[SettingsOnDisk], None], has_edits: Callable[[], bool]) -> None:
        """`saved` gets the settings once they were changed here. `has_edits` tells of unsaved ones for the phone."""
        super().__init__()
        self._link, self._saved, self._has_edits = link, saved, has_edits
        self._on_disk: SettingsOnDisk | None = None
        self._note, self._subscribing = Note(), _Subscribing()
        self._is_busy = False
        self._server = LineField("ntfy server", phone_address.PUBLIC_SERVER)
        self._server.setFixedWidth(220)
        self._server.textChanged.connect(lambda _text: self._say_who_sees_the_text())
        self._choosing = Setting("ntfy server", "Leave it empty for the public one.", self._server)
        self._who_sees = Label(wraps=True)
        self._when_off = box(row(Button("Set up and send a test", self._make_a_topic, "primary"), None))
        self._when_on = box(
            row(
                Button("Show the QR code", self._show_the_topic),
                Button("Send a test", self._send_a_test),
                IrreversibleButton("Turn off", self._turn_off),
                None,
            )
        )
        self._when_on.hide()
        self.setProperty("look", "card")
        parts = self._choosing, self._who_sees, self._when_off, self._when_on, self._note, self._subscribing
        self.setLayout(column(*parts, gap=10, margin=MARGIN))

    def show_saved(self, on_disk: SettingsOnDisk) -> None:
        before, self._on_disk = self._topic(), on_disk
        if (topic := self._topic()) != before:
            self._subscribing.hide()
        self._choosing.setVisible(not topic)
        self._when_off.setVisible(not topic)
        self._when_on.setVisible(bool(topic))
        self._say_who_sees_the_text()

    def hideEvent(self, event: QHideEvent) -> None:
        self._subscribing.hide()
        super().hideEvent(event)

    def _topic(self) -> Topic | None:
        url = self._on_disk and self._on_disk.settings.phone.url
        return Topic.at(url) if url else None

    def _chosen_server(self) -> str:
        topic, typed = self._topic(), self._server.text().strip()
        return topic.server if topic else phone_address.server_url(typed or phone_address.PUBLIC_SERVER)

    def _say_who_sees_the_text(self) -> None:
        is_private = bool(self._on_disk and self._on_disk.settings.sessions.private)
        try:
            self._who_sees.setText(words.who_sees_the_text(self._chosen_server(), is_private))
        except BadInput as error:
            self._who_sees.setText(with_quotes(str(error)))

    def _may_begin(self, what: str) -> bool:
        if self._is_busy:
            return False
        if self._has_edits():
            self._note.fail("First save or discard your changes to the topic or the token.")
            return False
        self._is_busy = True
        self._note.wait(what)
        return True

    def _make_a_topic(self) -> None:
        def made(on_disk: SettingsOnDisk) -> None:
            self._changed(on_disk)
            self._show_the_topic()
            self._send_a_test()

        if self._on_disk and self._may_begin("Making a topic…"):
            server = self._server.text().strip() or phone_address.PUBLIC_SERVER
            self._link.send(commands.MakePhoneTopic(self._on_disk, server), made, self._failed)

    def _show_the_topic(self) -> None:
        if topic := self._topic():
            self._subscribing.show_topic(topic)

    def _send_a_test(self) -> None:
        def sent(topic: Topic, remarks: tuple[str, ...]) -> None:
            self._is_busy = False
            self._note.say(" ".join([words.test_sent(topic), *remarks]), "attention" if remarks else "healthy")

        if (topic := self._topic()) and self._may_begin("Sending a test…"):
            self._link.send(commands.SendPhoneTest(), lambda remarks: sent(topic, remarks), self._failed)

    def _turn_off(self) -> None:
        if self._on_disk and (topic := self._topic()) and self._may_begin("Turning it off…"):
            self._server.setText("" if topic.server == phone_address.PUBLIC_SERVER else topic.server)
            changes = {("phone", "url"): "", ("phone", "token"): ""}  # the token must not go to the next server
            self._link.send(commands.SaveSettings(self._on_disk, changes), self._changed, self._failed)

    def _changed(self, on_disk: SettingsOnDisk) -> None:
        self._is_busy = False
        self._note.clear()
        self._saved(on_disk)

    def _failed(self, reason: str) -> None:
        self._is_busy = False
        self._note.fail(reason)
        self._link.send(commands.ReadSettings(), self._saved, lambda _reason: None)
