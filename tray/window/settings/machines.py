"""The machines that are watched, and adding one."""

import shlex
from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from ....core.base import machine_settings
from ....core.base.errors import BadInput
from ....core.base.settings import Machine, SettingsOnDisk
from ....core.service import commands
from ....core.state.model.machine_setup import Examined, ListedMachine, Preset, RemovedMachine
from ....core.wording import machine_setup as words
from ..link import Link
from ..parts.buttons import Button, IrreversibleButton
from ..parts.code import Code
from ..parts.fields import Choice, LineField
from ..parts.layout import MARGIN, box, card, column, discard, row, rule
from ..parts.notes import Note, StateGlyph
from ..parts.tab_order import set_tab_order
from ..parts.text import Label, Line, Prose
from ..parts.timing import after
from ..quoting import with_quotes
from .editors import Setting

_FIELD_WIDTH = 260
_GLYPHS = {"up": "idle", "connecting": "working", "lost": "warning", "mistake": "warning"}
# For each way: its preset, and the name and the meaning of its field.
_WAYS: dict[str, tuple[Preset | None, str, str]] = {
    "SSH": ("ssh", "Host", "One from your ssh config, or USER@HOST."),
    "WSL": ("wsl", "Distribution", "One that runs. A stopped one is never started."),
    "Container": ("container", "Container", "One that runs, of Docker or Podman."),
    "Command": (None, "Command", "It runs the program that follows it, as kubectl exec -i pod -- does."),
}


class _Row(QFrame):
    def __init__(self, name: str, tab: "MachinesTab") -> None:
        super().__init__()
        self._glyph, self._way, self._text = StateGlyph(), Line(look="hint"), Prose(f"State of {name}", look="muted")
        self._test = Button("Test", lambda: tab.adding.examine(name, None))
        remove = IrreversibleButton("Remove", lambda: tab.remove(name))
        self._test.setAccessibleName(f"Test {name}")
        remove.setAccessibleName(f"Remove {name}")
        about = column(row(Label(name, "strong"), (self._way, 1)), self._text, gap=1)
        self.setLayout(row(self._glyph, (about, 1), self._test, remove, gap=10))

    def show_machine(self, listed: ListedMachine) -> None:
        self._glyph.show_state(_GLYPHS.get(listed.state, "off"))
        self._way.setText(words.way_of(listed.machine) if listed.machine else "")
        self._text.show_text(with_quotes(listed.text))
        self._test.setVisible(bool(listed.machine))


class _Adding(QFrame):
    """The form. It tests the way, and changes nothing there until the user has seen the plan and agreed."""

    def __init__(self, link: Link, tab: "MachinesTab") -> None:
        super().__init__()
        self._link, self._tab, self.note = link, tab, Note()
        self._examined: Examined | None = None
        self._is_busy = False
        self._way, self._name, self._user = Choice("Way", _WAYS), LineField("Name"), LineField("User")
        self._places = {way: Choice(name, is_editable=True) for way, (preset, name, _) in _WAYS.items() if preset}
        self._command = LineField("Command")
        fields = {**self._places, "Command": self._command}
        self._rows = {way: Setting(name, meaning, fields[way]) for way, (_, name, meaning) in _WAYS.items()}
        self._user_row = Setting("User", "The one who runs the agents, if not its default user.", self._user)
        self._why, self._commands, self._source = Label(wraps=True), Code("Commands"), Label(look="hint", wraps=True)
        self._commands.fit_up_to(6)
        self._agree = IrreversibleButton("Install", self._add, "primary")
        answers = row(self._agree, Button("Cancel", self._withdraw), None)
        self._question = box(column(self._why, self._commands, self._source, answers, gap=10))
        self._start = box(row(Button("Test and add", self._examine_the_form, "primary"), None))
        for field in (self._way, self._name, self._user, *fields.values()):
            field.setFixedWidth(_FIELD_WIDTH)
        for place in self._places.values():
            place.currentTextChanged.connect(lambda _text: self._on_an_edit())
        for line in (self._name, self._user, self._command):
            line.textChanged.connect(lambda _text: self._on_an_edit())
        self._way.currentTextChanged.connect(lambda _text: self.offer())
        name_row = Setting("Name", "Its agents are shown with it.", self._name)
        parts = Setting("Way", "", self._way), *self._rows.values(), self._user_row, name_row
        self.setProperty("look", "card")
        self.setLayout(column(*parts, self._start, self._question, self.note, gap=10, margin=MARGIN))
        self._show_the_fields()
        self.note.changed.connect(lambda: after(self, 0.05, self._scroll_to_the_end))  # once it is laid out

    def _scroll_to_the_end(self) -> None:
        """Show the question or the note, which a long list of machines would leave out of sight."""
        for area in self.window().findChildren(QScrollArea):
            if area.isAncestorOf(self):
                area.verticalScrollBar().setValue(area.verticalScrollBar().maximum())

    def _show_the_fields(self) -> None:
        for way, setting in self._rows.items():
            setting.setVisible(way == self._way.currentText())
        self._user_row.setVisible(self._way.currentText() in ("WSL", "Container"))
        self._on_an_edit()

    def offer(self) -> None:
        """Ask only the chosen way for its places, since asking a container engine may wake it."""
        self._show_the_fields()
        if preset := _WAYS[self._way.currentText()][0]:
            place = self._places[self._way.currentText()]
            self._link.send(
                commands.OfferMachines(preset),
                lambda machines: place.offer(getattr(each, preset) for each in machines),
                self.note.fail,
            )

    def _typed_place(self) -> str:
        place = self._places.get(self._way.currentText())
        return (place.currentText() if place else self._command.text()).strip()

    def _on_an_edit(self) -> None:
        is_a_preset = _WAYS[self._way.currentText()][0]
        self._name.setPlaceholderText(machine_settings.name_for(self._typed_place()) if is_a_preset else "")
        self._withdraw()

    def _withdraw(self) -> None:
        if self._question.isAncestorOf(self.window().focusWidget() or self):
            self._way.setFocus()
        self._examined = None
        self._question.hide()
        self._start.show()

    def _typed_machine(self) -> Machine:
        (preset, field, _), place, user = _WAYS[self._way.currentText()], self._typed_place(), self._user.text().strip()
        if not place:
            raise BadInput(f"Give the {field.lower()}.")
        match preset:
            case "ssh":
                return Machine(ssh=place)
            case "wsl":
                return Machine(wsl=place, user=user)
            case "container":
                return Machine(container=place, user=user)
        reader = shlex.shlex(place, posix=True)
        reader.whitespace_split, reader.escape, reader.commenters = True, "", ""  # a Windows path keeps its backslashes
        try:
            return Machine(command=tuple(reader))
        except ValueError:
            raise BadInput("The command opens a quote that it never closes. Close it.") from None

    def _examine_the_form(self) -> None:
        try:
            machine = self._typed_machine()
            if not (name := self._name.text().strip() or self._name.placeholderText()):
                raise BadInput("Give it a name.")
        except BadInput as error:
            self.note.fail(str(error))
        else:
            self.examine(name, machine)

    def examine(self, name: str, machine: Machine | None) -> None:
        if not self._is_busy:
            self._withdraw()
            self._begin(f"Testing the way to {name}…")
            self._link.send(commands.ExamineMachine(name, machine), self._ask, self._failed)

    def _ask(self, examined: Examined) -> None:
        self._is_busy, self._examined, plan = False, examined, examined.plan
        if not (plan or examined.replaces):
            self._add()
            return
        self.note.clear()
        self._why.setText(
            words.replacing(examined) + (words.what_would_be_installed(examined.name, plan) if plan else "")
        )
        self._commands.show_text(words.commands_of(plan) if plan else "")
        self._commands.setVisible(bool(plan))
        self._source.set_text_or_hide(words.where_it_comes_from(plan) if plan else "")
        self._agree.setText("Install" if plan else "Replace")
        self._start.hide()
        self._question.show()

    def _add(self) -> None:
        def added(examined: Examined) -> None:
            self._is_busy = False
            self.note.say(words.added(examined.name, bool(examined.plan)), "healthy")
            self._tab.on_a_change()

        if examined := self._examined:
            self._withdraw()
            self._begin(f"Installing on {examined.name}…" if examined.plan else "Saving…")
            self._link.send(commands.AddMachine(examined), lambda _none: added(examined), self._failed)

    def _begin(self, what: str) -> None:
        self._is_busy = True
        self.note.wait(what)

    def _failed(self, reason: str) -> None:
        self._is_busy = False
        self.note.fail(reason)


class MachinesTab(QWidget):
    def __init__(self, link: Link, saved: Callable[[SettingsOnDisk], object]) -> None:
        """`saved` gets the settings once they were changed here."""
        super().__init__()
        self._link, self._saved, self._note, self._rows = link, saved, Note(), dict[str, _Row]()
        self._links: object = None
        self.adding, self._list, self._parts = _Adding(link, self), column(gap=10), list[QFrame]()
        self._none = Label("None yet. Agents on a machine that you add get the same rows as those here.", "muted", True)
        listing = column(Label("Watched from here", "caption"), card(self._none, self._list, gap=0), self._note, gap=6)
        self.setLayout(column(listing, column(Label("Add a machine", "caption"), self.adding, gap=6), None, gap=14))
        link.changed.connect(self._follow_the_links)

    def showEvent(self, event: QShowEvent) -> None:
        self._read()
        self.adding.offer()
        super().showEvent(event)

    def on_a_change(self) -> None:
        def take(on_disk: SettingsOnDisk) -> None:
            self._saved(on_disk)
            self._read()

        self._link.send(commands.ReadSettings(), take, self._note.fail)

    def remove(self, name: str) -> None:
        def removed(gone: RemovedMachine) -> None:
            self._note.say(words.removed(gone), "healthy", "Close")
            self.on_a_change()

        self.setFocus()  # its button is about to go
        self._link.send(commands.RemoveMachine(name), removed, self._note.fail)

    def _follow_the_links(self) -> None:
        links = (
            self._link.is_live,
            [(name, each.state, each.trouble) for name, each in self._link.state.machines.items()],
        )
        if links != self._links and self.isVisible():
            self._links = links
            self._read()

    def _read(self) -> None:
        self._link.send(commands.ListMachines(), self._show, self._note.fail)

    def _show(self, machines: tuple[ListedMachine, ...]) -> None:
        if [each.name for each in machines] != list(self._rows):
            for part in self._parts:
                discard(part)
            self._rows = {each.name: _Row(each.name, self) for each in machines}
            self._parts = [part for each in self._rows.values() for part in (rule(), each)][1:]
            for part in self._parts:
                self._list.addWidget(part)
            set_tab_order(self)
        for each in machines:
            self._rows[each.name].show_machine(each)
        self._none.setVisible(not machines)
