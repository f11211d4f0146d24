"""The form for a merge or a push: the message, and how the work is to land."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace
from PySide6.QtWidgets import QFrame

from ....core.base.text import count
from ....core.service import commands
from ....core.state.model import Teammate
from ....core.state.model.work_review import Changes
from ....core.wording.work import merge_warnings
from ..drafts import Drafts
from ..parts.buttons import Button, IrreversibleButton
from ..parts.fields import Switch, TextField
from ..parts.layout import GAP, box, column, restyle, row
from ..parts.reflow import Reflow
from ..parts.text import Line, Prose
from ..settings.editors import Setting

Way = Literal["merge", "merge_unchecked", "push"]
Landing = commands.MergeWork | commands.PushWork


class LandingForm(QFrame):
    def __init__(self, drafts: Drafts, land: Callable[[Landing], object], close: Callable[[], object]) -> None:
        super().__init__()
        self._drafts, self._land = drafts, land
        self._who, self._key = Teammate("", ""), ""
        self._way: Way = "merge"
        self._changes: Changes | None = None
        self._is_filling = False
        self._what, self._remarks = Prose("What it does", look="caption"), Line(look="hint")
        self._message, self._squash = TextField("Message", "", 2), Switch("Squash")
        self._squashing = Setting("Squash", "", self._squash, "before")
        self._squash.setAccessibleDescription("Land it as one commit, and not with its own.")
        self._squash.setChecked(bool(drafts.get("squash")))
        self._squash.toggled.connect(lambda is_on: drafts.put("squash", "on" * is_on))
        self._message.textChanged.connect(self._keep_the_draft)
        self._only = IrreversibleButton("", lambda: self._send(goes_on=False))
        self._and_more = IrreversibleButton("", lambda: self._send(goes_on=True), "primary")
        back = Button("Back", close)
        buttons = Reflow(
            box(row(back, None)), back.sizeHint().width() + GAP, box(row(None, self._only, self._and_more))
        )
        self.setLayout(column(row((self._what, 1), self._squashing), self._message, self._remarks, buttons, gap=6))

    def open(self, who: Teammate, draft_key: str, way: Way) -> None:
        self._who, self._key, self._way, self._changes = who, draft_key, way, None
        self._message.setFocus()

    def show_work(self, changes: Changes, comments: int, lines: int) -> None:
        """Show what would land. `changes.review` must be of the diff that is in view."""
        self._message.make_room_for(min(changes.message.count("\n") + 3, lines))
        before, self._changes = self._changes, changes
        if not before or before.message != changes.message:
            self._is_filling = True
            self._message.setPlaceholderText(changes.message)
            if (text := self._drafts.get(self._key) or changes.message) != self._message.toPlainText():
                self._message.setPlainText(text)
            self._is_filling = False
        if not before or before.review != changes.review:
            self._only.settle()
            self._and_more.settle()
        self._what.show_text(self._heading(changes) + f" {count(comments, 'comment')} not sent." * bool(comments))
        ignored = merge_warnings(replace(changes, conflicts=(), left_on_its_branch=()))
        self._remarks.set_text_or_hide(" ".join(ignored))
        is_a_push = self._way == "push"
        has_more = not changes.pull_request if is_a_push else changes.teammate_is_there
        self._squashing.setVisible(not is_a_push)
        self._only.setText("Push" if is_a_push else "Merge")
        self._and_more.setText("Push and open a pull request" if is_a_push else "Merge and finish")
        self._and_more.setVisible(has_more)
        restyle(self._only, "look", "" if has_more else "primary")

    def _heading(self, changes: Changes) -> str:
        into = changes.into or "the project"
        if self._way == "push":
            return f"Push to {changes.remote}, for {into}."
        if self._way == "merge_unchecked":
            return f"Merge into {into} without the check."
        return f"Merge into {into}{', if the check passes' * bool(changes.check_command)}."

    def _keep_the_draft(self) -> None:
        if self._changes and not self._is_filling:
            text = self._message.toPlainText()
            self._drafts.put(self._key, "" if text.strip() in ("", self._changes.message.strip()) else text)

    def _send(self, goes_on: bool) -> None:
        if not self._changes:
            return
        team, name, seen, message = self._who.team, self._who.name, self._changes.review, self._drafts.get(self._key)
        if self._way == "push":
            self._land(commands.PushWork(team, name, seen, message=message, opens_a_pull_request=goes_on))
        else:
            runs_check, squashes = self._way == "merge", self._squash.isChecked()
            self._land(commands.MergeWork(team, name, seen, True, message, runs_check, squashes, finishes=goes_on))
