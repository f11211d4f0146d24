"""The "New teammate…" dialog."""

import contextlib
import threading
import tkinter as tk
from collections.abc import Sequence
from pathlib import Path
from tkinter import filedialog, ttk

from ...core.base import stored
from ...core.base.errors import TrayError
from ...core.service import client, team_commands
from ...core.service.dialogs import Closed
from ...core.state.roles import ROLES
from ...core.state.team_orders import BACKENDS, SpawnOrder
from ..wording.teams import STEPS
from .choices import NO_ROLE, Choices, choices_path
from .dialog import GAP, Dialog


class TeammateDialog(Dialog):
    def __init__(self, projects: Sequence[str]) -> None:
        super().__init__("New teammate")
        last, self._may_remember = Choices(), False
        try:
            last, self._may_remember = stored.load(choices_path(), Choices) or last, True
        except (TrayError, OSError) as error:
            self.say(str(error), is_error=True)
        self._form = ttk.Frame(self.body)
        self._form.pack(fill="x")
        self._form.columnconfigure(1, weight=1)
        self._name = self._field("Name", "", None)
        self._team = self._field("Team", last.team, client.send(team_commands.ListTeamNames()))
        self._project = self._field("Project", last.project or next(iter(projects), str(Path.home())), projects)
        ttk.Button(self._form, text="Browse…", command=self._browse).grid(row=2, column=2, padx=(GAP, 0))
        self._role = self._field("Role", last.role, [NO_ROLE, *ROLES], fixed=True)
        self._model = self._field("Model", last.model, ["auto"])
        self._backend = self._field("Back end", last.backend, BACKENDS, fixed=True)
        self._worktree = tk.BooleanVar(value=last.worktree)
        ttk.Checkbutton(self._form, text="In a git worktree of its own", variable=self._worktree).grid(
            column=1, sticky="w"
        )
        self.label("Prompt")
        self._prompt = self.text_box(7, width=64)
        self.buttons({"Cancel": self.close, "Start": self._start}, default="Start")
        self._name.focus_set()
        # Only on demand, since it takes starting an OpenCode.
        self._listed_for: str | None = None
        self._model.configure(postcommand=self._list_models)  # type: ignore[call-overload]

    def _field(self, text: str, value: str, choices: Sequence[str] | None, fixed: bool = False) -> ttk.Entry:
        row = self._form.grid_size()[1]
        ttk.Label(self._form, text=text).grid(row=row, column=0, sticky="w", padx=(0, GAP))
        field = ttk.Entry(self._form) if choices is None else ttk.Combobox(self._form, values=list(choices))
        field.insert(0, value)
        field.state(["readonly"] if fixed else [])
        field.grid(row=row, column=1, sticky="ew", pady=3)
        return field

    def _browse(self) -> None:
        if chosen := filedialog.askdirectory(initialdir=self._project.get(), mustexist=True):
            self._project.delete(0, "end")
            self._project.insert(0, chosen)

    def _list_models(self) -> None:
        project = self._project.get().strip()

        def show(names: list[str], status: str) -> None:
            self._model["values"] = ["auto", *names]
            self.say(status, is_error=not names)
            if not names:
                self._listed_for = None

        def fetch() -> None:
            try:
                names = [each.choice.name for each in client.send(team_commands.ListModels(project))]
                status = f"OpenCode lists {len(names)} models. Open the list again to choose."
            except (TrayError, OSError) as error:
                names, status = [], str(error)
            self.from_thread(lambda: show(names, status))

        if project != self._listed_for:
            self._listed_for = project
            self.say("Asking OpenCode for its models…")
            threading.Thread(target=fetch).start()  # not a daemon: it must end the OpenCode that it starts

    def _start(self) -> None:
        fields = (self._project, self._team, self._role, self._model, self._backend)
        project, team, role, model, backend = (field.get().strip() for field in fields)
        choices = Choices(project, team, role, model, backend, self._worktree.get())
        role = "" if role == NO_ROLE else role
        prompt = self._prompt.get("1.0", "end-1c")
        if not prompt.strip() and role in ROLES:
            prompt = ROLES[role].default_task
        order = SpawnOrder(
            team, self._name.get().strip(), prompt, project, backend, model, role, worktree=choices.worktree
        )

        def spawn() -> Closed:
            spawned = client.send(
                team_commands.Spawn(order), lambda step: self.from_thread(lambda: self.say(f"{STEPS[step]}…"))
            )
            with contextlib.suppress(OSError):
                if self._may_remember:
                    stored.save(choices_path(), choices)
            return Closed(spawned=spawned)

        self.say("Checking…")
        self.work(spawn)
