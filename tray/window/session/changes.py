"""What a session has changed."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ....core.base.text import count
from ....core.service import commands
from ....core.state.model.session_trees import SessionTree
from ....core.state.model.transcript import SessionChanges
from ..link import Link
from ..parts.buttons import Button
from ..parts.file_changes import FileChanges
from ..parts.layout import column, row
from ..parts.notes import Empty
from ..parts.text import Line, Prose
from ..quoting import with_quotes
from ..reading import Reading


class SessionChangesView(QWidget):
    was_read = Signal()

    def __init__(self, pane: QWidget, link: Link, rescue: Callable[[], object]) -> None:
        """It reads while `pane` is in view, so that its tab has a count before it is opened."""
        super().__init__()
        self.changes: SessionChanges | None = None
        self._session, self._trouble = "", ""
        self._reading = Reading[SessionChanges](pane, link, self._take, self._fail)
        self._size, self.files, self._empty = Line(look="strong"), FileChanges(), Empty("agents")
        self._remark = Prose("What may be missing", look="hint")
        heading = row((self._size, 1), Button("Rescue files…", rescue))
        self.setLayout(column(heading, (self.files, 1), (self._empty, 1), self._remark, gap=6))

    def show_session(self, session: str, tree: SessionTree | None, may_read: bool) -> None:
        if session != self._session:
            self._session, self.changes, self._trouble = session, None, ""
            self._show()
        occasion = tree and (tree.state, tree.files_changed, tree.info.tokens if self.isVisible() else None)
        self._reading.follow(commands.ReadSessionChanges(session) if session and may_read else None, occasion)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show()
        self._reading.again()

    def _take(self, changes: SessionChanges) -> None:
        if changes != self.changes:
            self.changes, self._trouble = changes, ""
            self._show()
            self.was_read.emit()

    def _fail(self, reason: str) -> None:
        self.changes, self._trouble = None, reason
        self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        changes = self.changes or SessionChanges()
        added, removed = (
            sum(each.added or 0 for each in changes.files),
            sum(each.removed or 0 for each in changes.files),
        )
        self._size.setText(f"{count(len(changes.files), 'file')}, +{added:,} −{removed:,}" if changes.files else "")
        self.files.show_changes(changes.files, changes.patch, f"opencode-tray diff {self._session}")
        self.files.setVisible(bool(changes.files))
        heading = (
            "It has changed no file" if self.changes else "Its changes cannot be read" if self._trouble else "Reading…"
        )
        self._empty.say(heading, self._trouble)
        self._empty.setVisible(not changes.files)
        self._remark.show_text(with_quotes(changes.remark))
        self._remark.setVisible(bool(changes.remark))
