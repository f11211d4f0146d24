"""Changed files: their list, and below it their diff. Each follows the other."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ....core.state.model.work_review import FileChange
from ....core.wording.work import file_line
from . import theme
from .diff import Diff
from .layout import column
from .rows import Rows
from .text import RIGHT, draw_line

MAX_SHOWN = 2_000_000  # characters
_FILES_IN_VIEW, _SHARE_OF_THE_FILES = 4, 0.25


class _Files(Rows[FileChange]):
    def __init__(self) -> None:
        super().__init__("Files", 0.65)

    def key_of(self, item: FileChange) -> str:
        return item.path

    def words_for(self, item: FileChange) -> str:
        return file_line(item)

    def draw(self, painter: QPainter, place: QRectF, item: FileChange) -> None:
        small = theme.font(is_small=True)
        sizes = (
            [(f"−{item.removed:,}", "down_ink"), (f"+{item.added:,}", "healthy_ink")] if item.added is not None else []
        )
        for text, ink in sizes or [("binary", "muted")]:
            place.setRight(place.right() - draw_line(painter, place, text, ink, small, RIGHT) - 8)
        draw_line(painter, place, f"{item.was} → {item.path}" if item.was else item.path)


class FileChanges(QWidget):
    def __init__(self, diff: Diff | None = None) -> None:
        super().__init__()
        self._files, self.diff, self._starts = _Files(), diff or Diff("The changes"), dict[str, int]()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)  # its height decides on the list's
        self._files.chosen.connect(self._go_to_the_file)
        self._files.opened.connect(self.diff.setFocus)
        self.diff.verticalScrollBar().valueChanged.connect(self._follow_the_diff)
        self.setLayout(column(self._files, (self.diff, 1), gap=6))

    def show_changes(self, files: Sequence[FileChange], patch: str, command: str) -> None:
        """Show the files and their patch. `command` prints all of one that is too long for the window."""
        if len(patch) > MAX_SHOWN:
            patch = f"{patch[:MAX_SHOWN]}\nThe rest is too long for this window. “{command}” prints all of it."
        bar, is_the_same_work = self.diff.verticalScrollBar(), bool(set(files) & set(self._files.items))
        scrolled = bar.value() if is_the_same_work else 0
        self._files.show_items(files)
        self._fit_the_list()
        self.diff.show_patch(patch)
        self._starts = self.diff.file_starts()
        bar.setValue(scrolled)
        self._follow_the_diff()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_the_list()

    def _fit_the_list(self) -> None:
        """Leave most of the room to the diff, which names the files too. Half a row shows that there are more."""
        files, height = len(self._files.items), self._files.row_height
        room = min(int(self.height() * _SHARE_OF_THE_FILES / height), _FILES_IN_VIEW)
        self._files.setFixedHeight(round(min(files, room + 0.5) * height))
        if self._files.hasFocus() and min(files, room) < 2:
            self.diff.setFocus()
        self._files.setVisible(min(files, room) > 1)

    def _go_to_the_file(self) -> None:
        if (file := self._files.current()) and file.path in self._starts:
            self.diff.scroll_to_line(self._starts[file.path])
            self._files.choose(file.path)  # the last files cannot scroll to the top

    def _follow_the_diff(self) -> None:
        if self.diff.lines:
            self._files.choose(self.diff.lines[self.diff.firstVisibleBlock().blockNumber()].path)
