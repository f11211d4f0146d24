"""The New teammate page, and the choices that it remembers from the last time. Only the prompt is needed."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout

from ...core.base import paths, stored
from ...core.base.errors import BadInput, TrayError, explain
from ...core.service import commands
from ...core.service.commands import OpenWindow
from ...core.state import views
from ...core.state.messages.outcomes import ProjectSaved, SetupFailed, Spawned
from ...core.state.model import Teammate, far_machine_of, without_machine
from ...core.state.model.far_names import named_on
from ...core.state.model.roles import ROLES
from ...core.state.model.standing import Job
from ...core.state.model.teams import BACKENDS, Printed, SpawnOrder, Step
from ...core.state.model.work_review import ProjectInfo
from ...core.wording.outcomes import sentence
from ...core.wording.teams import STEPS, at_work
from ..menu.teammates import key_of
from ..menu.worktrees import job_of
from .drafts import Drafts
from .link import Link
from .parts.buttons import Perform
from .parts.code import Code
from .parts.fields import Choice, LineField, Switch
from .parts.layout import row
from .parts.text import Line
from .parts.timing import after
from .settings.editors import Setting
from .starting import PROMPT_PLACEHOLDER, USUAL_MODEL, StartingPage, labelled
from .team.job_progress import JobProgress, OwnJob
from .team.worktree_form import WorktreeForm

_DRAFT, _NAME_DRAFT = "new teammate", "new teammate's name"
_NAMING_LIMIT = 80  # characters of the prompt
_BACKEND_HINTS = {
    "auto": "In tmux if you have it, or else a terminal.",
    "tmux": "In a tmux window, in the background.",
    "terminal": "In a terminal of its own, once you go there.",
    "desktop": "In OpenCode Desktop, once you go there.",
    "headless": "With no window. You can open one later.",
}
_NO_ROLE = "none"
_OUTPUT_LINES = 6


class Choices(stored.Stored, frozen=True):
    project: str = ""
    team: str = ""  # with none, the project's name
    role: str = _NO_ROLE
    model: str = USUAL_MODEL
    backend: str = "auto"
    worktree: bool = False
    plan_first: bool = False


def _choices_path() -> Path:
    return paths.state_dir() / "new-teammate.json"


class TeammatePage(StartingPage):
    def __init__(self, link: Link, drafts: Drafts, go_to: Callable[[OpenWindow], None], perform: Perform) -> None:
        super().__init__(link, drafts, _DRAFT, prompt_lines=3)
        self._go_to, self._perform, self._may_remember = go_to, perform, False
        self._last_asked: commands.SuggestName | None = None
        last = self._last_choices()
        self._team, self._name = Choice("Team", is_editable=True), LineField("Name")
        self._role, self._backend = Choice("Role", [_NO_ROLE, *ROLES]), Choice("Shown in", BACKENDS)
        self._name.setText(drafts.get(_NAME_DRAFT))
        self._name.textChanged.connect(lambda name: drafts.put(_NAME_DRAFT, name))
        self._worktree, self._had_a_worktree = WorktreeForm(link), last.worktree
        self._starting: Teammate | None = None
        self._own_job: OwnJob | None = None
        self._job, self._output = JobProgress(self, self._cancel_the_set_up), Code("Output of the set-up")
        self._output.fit_up_to(_OUTPUT_LINES)
        self._output.hide()
        self._note.changed.connect(self._output.hide)
        link.changed.connect(self._show_the_set_up)
        self._plan = Switch("Plan first")
        self._plan.setChecked(last.plan_first)
        self._role_hint, self._backend_hint = Line(look="hint"), Line(look="hint")
        self._lay_out()
        self.choose_project(last.project)
        self._machine.changed.connect(self._offer_the_teams)
        for field, value in zip(self._choosers()[1:], (last.team, last.role, last.model, last.backend), strict=True):
            field.setCurrentText(value)
        for changed in (self._project.currentTextChanged, self._machine.changed):
            changed.connect(lambda *_: self._worktree.follow(self.chosen_project()))
        self._role.currentTextChanged.connect(self._describe_the_choices)
        self._backend.currentTextChanged.connect(self._describe_the_choices)
        for changed in (self._team.currentTextChanged, self._project.currentTextChanged, self._prompt.textChanged):
            changed.connect(lambda *_: self._suggest_a_name())
        for edited in (self._name.textChanged, *(each.currentTextChanged for each in self._choosers())):
            edited.connect(lambda *_: self._note.clear_an_error())

    def _choosers(self) -> tuple[Choice, ...]:
        return self._project, self._team, self._role, self._model, self._backend

    def _lay_out(self) -> None:
        def side_by_side(left: QLayout, right: QLayout) -> QLayout:
            return row((left, 1), (right, 1), gap=16)

        self.subtitle.setText("An agent of its own, which reports back to you. Only the prompt is needed.")
        self.lay_out_form(
            "New teammate",
            "Start teammate",
            labelled("Role", self._role, self._role_hint),
            self._worktree,
            Setting(self._plan.accessibleName(), "No edits until you approve its plan.", self._plan, "before"),
            side_by_side(labelled("Name", self._name), labelled("Team", self._team)),
            side_by_side(
                labelled("Model", self._model, self._model_hint),
                labelled("Shown in", self._backend, self._backend_hint),
            ),
            progress=(self._job, self._output),
        )

    def present(self, asked: OpenWindow) -> None:
        super().present(asked)
        if asked.role and not self._is_starting:
            self._role.setCurrentText(asked.role)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._last_asked = None
        self._worktree.follow(self.chosen_project())
        self._worktree.read_again()
        self._describe_the_choices()
        self._offer_the_teams()

    def _offer_the_teams(self) -> None:
        machine = self._machine.machine
        self._team.offer(())
        self._link.send(
            commands.ListTeamNames(),
            lambda names: self._team.offer(names) if machine == self._machine.machine else None,
            lambda reason: self._note.fail(reason) if machine == self._machine.machine else None,
            on=machine,
        )

    def _last_choices(self) -> Choices:
        try:
            last = stored.load(_choices_path(), Choices) or Choices()
        except (TrayError, OSError) as error:
            self._note.say(explain(error), "attention")
            return Choices()
        self._may_remember = True
        return last

    def _chosen_role(self) -> str:
        return self._role.currentText() if self._role.currentText() in ROLES else ""

    def _describe_the_choices(self) -> None:
        role = ROLES.get(self._chosen_role())
        self._worktree.suggest(not role.read_only if role else self._had_a_worktree)
        self._role_hint.setText(role.description if role else "It does what the prompt says, under your own rules.")
        self._prompt.setPlaceholderText(role.default_task if role else PROMPT_PLACEHOLDER)
        self._backend_hint.setText(_BACKEND_HINTS.get(self._backend.currentText(), ""))
        self._suggest_a_name()

    def _suggest_a_name(self) -> None:
        def show(who: Teammate) -> None:
            if asked == self._suggest_name_command():
                self._name.setPlaceholderText(who.name)
                if typed := self._team.lineEdit():
                    typed.setPlaceholderText(without_machine(who.team))

        if (asked := self._suggest_name_command()) != self._last_asked:
            self._last_asked = asked
            self._link.send(asked, show, lambda _why: None)

    def _suggest_name_command(self) -> commands.SuggestName:
        team, project = named_on(self._machine.machine, self._team.currentText().strip()), self.chosen_project()
        return commands.SuggestName(team, project, self._chosen_role(), self._prompt.toPlainText()[:_NAMING_LIMIT])

    def start_in(self, project: str) -> None:
        def go_on(info: ProjectInfo | None) -> None:
            if project != self.chosen_project():
                self._has_failed("The project was changed meanwhile, so nothing was started.")
                return
            if info:
                self._worktree.show_project(info)
            self._save_and_spawn(project)

        self._note.wait("Checking…")
        # Whether it gets a worktree depends on the project, which may not have been read yet.
        self._link.send(commands.ReadProject(project), go_on, lambda _why: go_on(None))

    def _save_and_spawn(self, project: str) -> None:
        _, team, role, model, backend = (field.currentText().strip() for field in self._choosers())
        choices = Choices(project, team, role, model, backend, self._worktree.is_on, self._plan.isChecked())
        typed, role, naming = self._prompt.toPlainText(), self._chosen_role(), self._suggest_name_command()
        order = SpawnOrder(
            team=team,
            name=self._name.text().strip(),
            prompt=typed if typed.strip() or not role else ROLES[role].default_task,
            directory=project,
            backend=backend,
            model=model,
            role=role,
            plan_first=choices.plan_first,
            worktree=choices.worktree,
            base=self._worktree.base,
        )

        def spawn(suggested: Teammate) -> None:
            who = self._starting = Teammate(suggested.team, order.name or suggested.name)
            command = commands.Spawn(replace(order, team=who.team, name=who.name))
            self._link.send(command, lambda it: self._spawned(it, choices, typed), self._has_failed, self._take_a_step)

        def saved(outcome: ProjectSaved) -> None:
            if edits:
                self._worktree.show_as_saved(edits, outcome.setup, outcome.check)
            self._link.send(naming, spawn, self._has_failed)

        try:
            edits = self._worktree.edits()
        except BadInput as error:
            self._has_failed(explain(error))
            return
        if edits:
            self._link.send(edits, saved, self._has_failed)
        else:
            self._link.send(naming, spawn, self._has_failed)

    def _take_a_step(self, step: Step | Printed) -> None:
        if isinstance(step, Printed):
            line = next(filter(str.strip, reversed(step.text.splitlines())), "")
            self._own_job = self._own_job and replace(self._own_job, line=line or self._own_job.line)
        elif step == "setting_up":
            self._own_job = OwnJob("setup", self._worktree.setup, time.time())
        else:
            self._own_job = None
            self._note.wait(f"{STEPS[step]}…")
        self._show_the_set_up()

    def _show_the_set_up(self) -> None:
        """Show the set-up while it runs. Of one on another machine, only the snapshot tells."""
        job: Job | OwnJob | None = self._own_job
        if (who := self._starting) and far_machine_of(who.team):
            job = job_of(views.worktree_of(self._link.state, who))
            if not job and not self._job.isHidden():
                self._note.wait(f"{STEPS['starting_server']}…")
        if job and self._job.isHidden():
            self._note.clear()
        self._job.show_job(job)

    def _cancel_the_set_up(self) -> None:
        if who := self._starting:
            self._link.send(commands.CancelJob(who.team, who.name), lambda _done: None, self._note.fail)

    def _end_the_start(self) -> None:
        self._starting = self._own_job = None
        self._job.show_job(None)

    def _has_failed(self, reason: str) -> None:
        self._end_the_start()
        super()._has_failed(reason)

    def _spawned(self, outcome: Spawned | SetupFailed, choices: Choices, typed: str) -> None:
        if isinstance(outcome, Spawned):
            self._end_the_start()
            self._started(outcome, choices, typed)
            return
        self._has_failed(sentence(outcome))
        was_cancelled = outcome.run.ending == "cancelled"
        self._note.say(sentence(outcome), "off" if was_cancelled else "down", "Close")
        if outcome.run.output and not was_cancelled:
            self._output.show_text(outcome.run.output)
            self._output.show()
            self._output.scroll_to_the_end()
        if not was_cancelled:  # the note and the output take room from the form, perhaps that of the command
            after(self, 0, lambda: self._form.ensureWidgetVisible(self._worktree, 0, 8))

    def _started(self, spawned: Spawned, choices: Choices, typed: str) -> None:
        self._name.clear()
        with contextlib.suppress(OSError):
            if self._may_remember:
                stored.save(_choices_path(), choices)
        if self._has_started(typed):
            self._go_to(OpenWindow("agents", key_of(spawned.team, spawned.name)))
        elif self.isVisible():
            show = commands.ShowTeammate(spawned.team, spawned.name)
            self._note.say(
                f"{at_work(spawned)} The prompt above has not been started.",
                "healthy",
                "Go to terminal",
                lambda: self._perform(show),
            )
