"""What the New session and New teammate pages share: a prompt, a project, a model, and starting with them."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent, QTextCursor
from PySide6.QtWidgets import QFileDialog, QLayout, QWidget

from ...core.service import commands
from ...core.service.commands import OpenWindow
from ...core.state.model import Snapshot, far_machine_of, without_machine
from ...core.state.model.far_names import folder_on
from ...core.state.model.language_models import ModelInfo
from .drafts import Drafts
from .link import Link
from .machines import MachineChoice
from .parts.buttons import Button
from .parts.fields import SEND_KEYS, Choice, TextField
from .parts.layout import Part, box, card, column, hugged, row
from .parts.notes import Note
from .parts.page import FORM, Page
from .parts.text import Label, Line

USUAL_MODEL = "auto"
PROMPT_PLACEHOLDER = "What should it do?"
_USUAL_MODEL_HINT = f"With {USUAL_MODEL}, OpenCode takes its usual one."
_MOST_PROMPT_LINES = 16


def labelled(name: str, field: QWidget | QLayout, *hint: Line) -> QLayout:
    return column(Label(name, "caption"), field, *hint, None, gap=4)


def _projects_on(state: Snapshot, machine: str | None) -> list[str]:
    """Our recent projects, or the folders in which another machine's agents are known to run."""
    if not machine:
        return list(state.recent_projects)
    folders = [
        *(each.directory for each in state.instances.values() if not each.teammate and each.supervisor != "service"),
        *(each.info.directory for each in state.results if not each.teammate),
        *(each.project for each in state.worktrees),
    ]
    return [without_machine(each) for each in dict.fromkeys(folders) if each and far_machine_of(each) == machine]


class StartingPage(Page):
    """A form that starts an agent. Its prompt is kept as a draft, and outlasts a failure."""

    def __init__(self, link: Link, drafts: Drafts, draft_key: str, prompt_lines: int) -> None:
        super().__init__(FORM)
        self._link, self._note, self._is_starting = link, Note(self), False
        self._listed_for: str | None = None
        self._prompt = TextField("Prompt", PROMPT_PLACEHOLDER, prompt_lines, self._start)
        self._prompt.grow_up_to(_MOST_PROMPT_LINES)
        self._prompt.setPlainText(drafts.get(draft_key))
        self._prompt.moveCursor(QTextCursor.MoveOperation.End)
        self._prompt.textChanged.connect(lambda: drafts.put(draft_key, self._prompt.toPlainText()))
        self._project, self._machine = Choice("Project", is_editable=True), MachineChoice(link)
        self._browsing = Button("Browse…", self._browse)
        self._being_started = ""
        self._machine.changed.connect(self._turn_to_the_machine)
        self._model, self._model_hint = (
            Choice("Model", [USUAL_MODEL], is_editable=True),
            Line(_USUAL_MODEL_HINT, "hint"),
        )
        for edited in (self._prompt.textChanged, self._project.currentTextChanged, self._model.currentTextChanged):
            edited.connect(lambda *_: self._note.clear_an_error())
        self._project.activated.connect(self._list_the_models)
        if typed := self._project.lineEdit():
            typed.setPlaceholderText("Its folder")
            typed.editingFinished.connect(self._list_the_models)
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self, self._start)
        link.changed.connect(self._offer_the_projects)

    def lay_out_form(self, title: str, button: str, *further: Part, progress: Sequence[Part] = ()) -> None:
        """Lay out the prompt, the project and the page's further fields. `progress` stays in view below them."""
        machine = box(labelled("Machine", self._machine))
        project = labelled("Project", row((self._project, 1), self._browsing))
        form = card(labelled("Prompt", self._prompt), row(machine, (project, 1), gap=16), *further)
        footer = row(None, Label(SEND_KEYS, "hint"), Button(button, self._start, "primary"), gap=12)
        self._form = hugged(column(form))
        self.lay_out(title, (), self._form, self._note, *progress, footer, None)
        self._machine.offered.connect(machine.setVisible)
        self._machine.offer_the_machines()

    def chosen_project(self) -> str:
        """The project's folder, with its machine if that is another. Empty if none is chosen."""
        typed, machine = self._project.currentText().strip(), self._machine.machine
        return folder_on(machine, typed) if machine and typed else typed

    def choose_project(self, folder: str) -> None:
        self._machine.choose(far_machine_of(folder))
        self._project.setCurrentText(without_machine(folder))

    def _turn_to_the_machine(self) -> None:
        """Drop what was chosen for the other machine."""
        machine = self._machine.machine
        self._browsing.setVisible(not machine)
        if typed := self._project.lineEdit():
            typed.setPlaceholderText(f"Its folder on {machine}, such as ~/code/api" if machine else "Its folder")
        self._project.clear()
        self._model.offer([USUAL_MODEL])
        self._listed_for = None
        self._model_hint.setText(_USUAL_MODEL_HINT)
        self._offer_the_projects()

    def start_in(self, project: str) -> None:
        """Start the agent, and end with `_has_started` or `_has_failed`."""
        raise NotImplementedError

    def present(self, asked: OpenWindow) -> None:
        if asked.about and not self._is_starting:
            self.choose_project(asked.about)
            self._list_the_models()
        self._prompt.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._offer_the_projects()
        self._list_the_models()
        self._link.send(commands.RecallModels(), self._offer_the_last_models, lambda _why: None)
        super().showEvent(event)

    def _offer_the_projects(self) -> None:
        projects, field = _projects_on(self._link.state, self._machine.machine), self._project
        if projects != [field.itemText(number) for number in range(field.count())] and not field.hasFocus():
            field.offer(projects)
            field.setCurrentText(field.currentText() or next(iter(projects), ""))
            self._list_the_models()

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "The project's folder", self._project.currentText()):
            self._project.setCurrentText(str(Path(chosen)))
            self._list_the_models()

    def _offer_the_last_models(self, names: tuple[str, ...]) -> None:
        if self._model.count() == 1 and not self._machine.machine:
            self._model.offer([USUAL_MODEL, *names])

    def _list_the_models(self) -> None:
        project = self.chosen_project()

        def show(models: list[ModelInfo], hint: str = "") -> None:
            if project == self._listed_for:
                if models:
                    self._model.offer([USUAL_MODEL, *(each.choice.name for each in models)])
                self._model_hint.setText(hint or _USUAL_MODEL_HINT)
                self._listed_for = None if hint else project

        if project and project != self._listed_for and self.isVisible():
            self._listed_for = project
            self._model_hint.setText("Asking OpenCode for its models…")
            self._link.send(commands.ListModels(project), show, lambda reason: show([], reason))

    def _start(self) -> None:
        if self._is_starting:
            if self._prompt.toPlainText() != self._being_started:  # otherwise it is a double click
                self._note.say("The last one is still starting. Start this one once that is at work.", "attention")
            return
        self._being_started = self._prompt.toPlainText()
        if project := self.chosen_project():
            self._is_starting = True
            self.start_in(project)
        else:
            self._note.fail("Choose the project's folder.")
            self._project.setFocus()

    def _has_failed(self, reason: str) -> None:
        self._is_starting = False
        self._note.fail(reason)

    def _has_started(self, prompt: str) -> bool:
        """Remove the prompt that was sent. Return whether the user still waits here, and is not writing the next."""
        self._is_starting = False
        self._note.clear()
        self._prompt.setPlainText(self._prompt.toPlainText().removeprefix(prompt))
        self._prompt.moveCursor(QTextCursor.MoveOperation.End)
        return self.isVisible() and not self._prompt.toPlainText()
