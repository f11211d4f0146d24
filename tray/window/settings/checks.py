"""`doctor`'s checks, each with a button for its remedy."""

from typing import assert_never

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from ....core.base.checks import Check, Checks, Remedy
from ....core.service import commands
from ....core.state.messages.outcomes import AnyOutcome
from ..link import Link
from ..parts.buttons import Button
from ..parts.layout import card, column, row, rule
from ..parts.notes import Note, StateGlyph
from ..parts.tab_order import set_tab_order
from ..parts.text import Label, Prose
from ..performer import Performer
from ..quoting import with_quotes


def command_for(remedy: Remedy) -> commands.Command[AnyOutcome]:
    match remedy.kind:
        case "open":
            return commands.OpenPlace(remedy.target)
        case "edit_settings":
            return commands.EditSettings()
        case "open_log":
            return commands.OpenLog()
        case "start_tray":
            return commands.StartTray()
        case "install_plugin":
            return commands.InstallPlugin()
    assert_never(remedy.kind)


class _Result(QFrame):
    def __init__(self, check: Check, link: Link, perform: Performer) -> None:
        super().__init__()
        self._check, self._link, self._verdict, self._text = check, link, StateGlyph(), Prose(check.name, look="muted")
        name = Label(check.name, "strong")
        name.setFixedWidth(self.fontMetrics().horizontalAdvance("Notifications") + 24)
        layout = row(self._verdict, name, (self._text, 1), gap=10)
        self._button = None
        if remedy := check.remedy:
            self._button = Button(remedy.label, lambda: perform(command_for(remedy), lambda _outcome: self.run()))
            self._button.hide()
            layout.addWidget(self._button)
        self.setLayout(layout)

    def run(self) -> None:
        self._show("Checking…", "off")
        bad = "down" if self._check.is_vital else "warning"
        self._link.run(self._check.run, lambda text: self._show(text, "idle"), lambda text: self._show(text, bad))

    def _show(self, text: str, state: str) -> None:
        self._verdict.show_state(state)
        self._text.show_text(with_quotes(text))
        self._text.setAccessibleName(f"{self._check.name}, {'in order' if state == 'idle' else 'not in order'}")
        if self._button:
            self._button.setVisible(state in ("down", "warning"))


class CheckList(QWidget):
    def __init__(self, link: Link, checks: Checks) -> None:
        super().__init__()
        self._link, self._checks, self._note, self._results = link, checks, Note(), list[_Result]()
        self._trial: Check | None = None
        self._is_loading, self._list = False, column(gap=9)
        self._perform = Performer(link, self._note)
        buttons = [
            Button("Check again", self._run),
            Button("Send a test notification", self._try),
            Button("Open the log", lambda: self._perform(commands.OpenLog())),
        ]
        self.setLayout(column(row(*buttons, None), self._note, card(self._list), gap=12))

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_loading:
            self._is_loading = True
            self._link.run(self._checks, self._take, self._note.fail)
        self._run()
        super().showEvent(event)

    def _take(self, checks: tuple[list[Check], Check]) -> None:
        self._results, self._trial = [_Result(check, self._link, self._perform) for check in checks[0]], checks[1]
        for number, result in enumerate(self._results):
            if number:
                self._list.addWidget(rule())
            self._list.addWidget(result)
        set_tab_order(self)
        self._run()

    def _run(self) -> None:
        for result in self._results:
            result.run()

    def _try(self) -> None:
        if self._trial:
            self._note.wait("Sending…")
            self._link.run(
                self._trial.run, lambda text: self._note.say(f"It was {text}", "healthy", "Close"), self._note.fail
            )
