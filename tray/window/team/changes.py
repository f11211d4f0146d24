"""All the work in a teammate's worktree, and what can be done with it."""

import re

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ....core.base.text import folder_name, joined
from ....core.service import commands, team_commands
from ....core.state import outcomes
from ....core.state.model import Teammate
from ....core.state.team_work import Changes
from ...menu.rows import Entry, Subject, short
from ...wording.sentences import sentence
from ...wording.teams import beyond_a_merge, file_line, size_of, what_would_be_lost
from ..link import Link
from ..parts.buttons import Button, WeightyButton
from ..parts.code import Code
from ..parts.layout import box, column, row
from ..parts.notes import Empty, Note
from ..parts.text import Line, Prose, without_shortcuts
from ..performer import Performer
from .reading import Reading

MAX_SHOWN = 2_000_000  # characters
# The two lines after them name the file again.
_HEADERS = re.compile(r"^diff --git .*\n(?:(?:new|deleted) file mode 100644\n)?index .*\n(?=--- )", re.MULTILINE)


class ChangesView(QWidget):
    def __init__(self, link: Link, perform: Performer) -> None:
        super().__init__()
        self._perform, self._subject = perform, Subject()
        self._changes: Changes | None = None
        self._reading = Reading[Changes](self, link, self._show, self._fail)
        self._note, self._size, self._diff = Note(self), Line(look="strong"), Code("The changes")
        self._empty, self._warning = Empty("agents"), Prose("What would be lost")
        self._merge = WeightyButton("Merge", self._send_merge, "primary")
        open_it = Button("Open folder", self._open_the_folder)
        self._choices = box(row(open_it, None, Button("Discard…", lambda: self._ask(True)), self._merge))
        keep, discard = Button("Keep it", lambda: self._ask(False)), WeightyButton("Discard for good", self._discard)
        self._question = box(row((self._warning, 1), discard, keep, margin=10), "well")
        parts = (self._size, (self._diff, 1), (self._empty, 1), self._note, self._choices, self._question)
        self.setLayout(column(*parts, gap=10))

    def show_entry(self, entry: Entry, who: Teammate) -> None:
        old, subject = self._subject, entry.subject
        self._subject = subject
        if who != old.teammate or bool(subject.worktree) != bool(old.worktree):
            self._clear("Reading its worktree…" if subject.worktree else "Its worktree is gone")
        occasion = [(each.state, each.call) for each in subject.trees], bool(subject.member)
        self._reading.follow(team_commands.ReadChanges(who.team, who.name) if subject.worktree else None, occasion)

    def showEvent(self, event: QShowEvent) -> None:
        self._reading.again()
        super().showEvent(event)

    def _clear(self, heading: str, text: str = "") -> None:
        self._changes = None
        self._empty.say(heading, text)
        self._note.clear()
        self._lay_out(has_a_diff=False)
        self._ask(False)
        self._choices.hide()

    def _lay_out(self, has_a_diff: bool) -> None:
        self._size.setVisible(has_a_diff)
        self._diff.setVisible(has_a_diff)
        self._empty.setVisible(not has_a_diff)
        self._merge.setVisible(has_a_diff)

    def _show(self, changes: Changes) -> None:
        if changes == self._changes:
            return
        remarks = " ".join(beyond_a_merge(changes))
        self._clear("Nothing to merge", remarks or f"{folder_name(changes.project)} has all that its worktree holds.")
        self._note.say(remarks if changes.files or changes.commits else "")
        self._changes = changes
        self._lay_out(has_a_diff=bool(changes.files or changes.commits))
        self._size.setText(joined(size_of(changes), changes.branch))
        self._diff.show_text(_readable(changes), is_a_diff=True)
        self._merge.setText(without_shortcuts(f"Merge into {short(changes.project_branch or 'the project', 30)}"))
        self._merge.settle()
        self._ask(False)

    def _fail(self, reason: str) -> None:
        if self._question.isHidden():
            self._clear("Its work cannot be read", reason)
            self._ask(False)

    def _ask(self, is_asking: bool) -> None:
        who, changes = self._subject.teammate, self._changes
        unknown = "This deletes the worktree and its branch for good, whatever they hold."
        self._warning.show_text(what_would_be_lost(who.name, changes) if who and changes else unknown)
        if self.isAncestorOf(self.window().focusWidget()) and not self._diff.hasFocus():
            self.setFocus()  # or Qt would pass the keyboard to Merge or Discard
        self._question.setVisible(is_asking)
        self._choices.setVisible(not is_asking)

    def _open_the_folder(self) -> None:
        if tree := self._subject.worktree:
            self._perform(commands.OpenPlace(tree.path))

    def _send_merge(self) -> None:
        if (who := self._subject.teammate) and self._changes:
            self._note.clear()
            command = team_commands.MergeWork(who.team, who.name, self._changes.fingerprint)
            self._perform(command, self._after_merging, self._reading.again)

    def _after_merging(self, outcome: outcomes.AnyOutcome) -> None:
        if not isinstance(outcome, outcomes.MergeConflict):
            self._reading.again()
        elif Teammate(outcome.team, outcome.name) == self._subject.teammate:
            hand_back = team_commands.HandBackConflict(outcome.team, outcome.name)
            remedy = f"Hand back to {outcome.name}"
            self._note.say(sentence(outcome), "attention", remedy, lambda: self._perform(hand_back, self._handed_back))

    def _handed_back(self, _outcome: outcomes.AnyOutcome) -> None:
        self._note.clear()

    def _discard(self) -> None:
        if who := self._subject.teammate:
            command = team_commands.DiscardWork(who.team, who.name, self._changes.fingerprint if self._changes else "")
            self._perform(command, lambda _outcome: self._clear("Its worktree is gone"), self._reading.again)


def _readable(changes: Changes) -> str:
    files = "".join(f" {file_line(each)}\n" for each in changes.files) + "\n" if len(changes.files) > 1 else ""
    text = files + _HEADERS.sub("", changes.patch[: 2 * MAX_SHOWN])
    rest = "\n\nThe rest is too long for this window. `opencode-tray team diff` prints all of it."
    return text[:MAX_SHOWN] + rest if len(text) > MAX_SHOWN else text
