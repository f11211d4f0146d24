"""A review's comments until they are sent: their draft, their list, and the field in which one is written."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter, QTextCursor
from PySide6.QtWidgets import QFrame

from ....core.base.text import folder_name, joined
from ....core.state.model.work_review import LineComment
from ..drafts import Drafts
from ..parts import theme
from ..parts.buttons import Button
from ..parts.fields import SEND_KEYS, TextField
from ..parts.layout import column, row
from ..parts.patch import PatchLine
from ..parts.rows import Rows
from ..parts.text import Line, draw_line


def line_of(comment: LineComment) -> LineComment:
    """What tells a comment from the others, whatever it says."""
    return replace(comment, text="")


def place_of(comment: LineComment) -> str:
    return f"{comment.path}:{comment.line}{' (removed)' * comment.is_removed}"


def comment_on(line: PatchLine) -> LineComment | None:
    """An empty comment on a line, if that is a line of a file."""
    number = line.old if line.kind == "removed" else line.new
    return LineComment(line.path, number, "", line.text[1:], line.kind == "removed") if number else None


def places_of(comments: Sequence[LineComment], lines: Sequence[PatchLine]) -> dict[int, LineComment]:
    """The comments by the index of their line. One that has moved is found by its code, if no other line has that."""
    paths, alike = {each.path for each in comments}, defaultdict[object, dict[int, int]](dict)
    for at, line in enumerate(lines if paths else ()):
        if line.path in paths and (on := comment_on(line)):
            alike[on.path, on.code, on.is_removed][on.line] = at
    places = {}
    for comment in comments:
        found = alike[comment.path, comment.code, comment.is_removed]
        if comment.line in found:
            places[found[comment.line]] = comment
        elif len(found) == 1:
            places.setdefault(next(iter(found.values())), comment)  # a line has one comment
    return places


def moves_of(comments: Sequence[LineComment], lines: Sequence[PatchLine]) -> dict[LineComment, int]:
    """The number that each comment's line has now, by `line_of`."""
    return {line_of(each): on.line for at, each in places_of(comments, lines).items() if (on := comment_on(lines[at]))}


def _moved(comment: LineComment, moves: Mapping[LineComment, int]) -> LineComment:
    return replace(comment, line=moves.get(line_of(comment), comment.line))


class CommentDrafts:
    """One worktree's comments. Each change goes straight to the drafts, so none is lost."""

    def __init__(self, drafts: Drafts, key: str) -> None:
        self._drafts, self._key = drafts, key

    def all(self) -> list[LineComment]:
        try:
            return msgspec.json.decode(self._drafts.get(self._key) or "[]", type=list[LineComment])
        except msgspec.DecodeError:  # the file was edited by hand
            return []

    def put(self, comment: LineComment) -> None:
        """Add a comment, or replace the one on its line. One with no text is removed."""
        others = [each for each in self.all() if line_of(each) != line_of(comment)]
        self._save([*others, comment] if comment.text.strip() else others)

    def remove(self, sent: Sequence[LineComment]) -> None:
        """Remove these, though their lines may have moved, but not what has been written or changed since."""
        gone = [replace(each, line=0) for each in sent]
        self._save([each for each in self.all() if replace(each, line=0) not in gone])

    def move(self, moves: Mapping[LineComment, int]) -> None:
        self._save([_moved(each, moves) for each in self.all()])

    def _save(self, comments: list[LineComment]) -> None:
        comments.sort(key=lambda each: (each.path, each.line, not each.is_removed))
        self._drafts.put(self._key, msgspec.json.encode(comments).decode() if comments else "")


class CommentList(Rows[LineComment]):
    def __init__(self) -> None:
        super().__init__("Comments", 0.65)
        self.clicked.connect(lambda _index: self.opened.emit())

    def show_comments(self, comments: Sequence[LineComment], most_rows: int) -> None:
        self.show_items(comments)
        self.setFixedHeight(round(min(len(comments), most_rows + 0.5) * self.row_height))

    def key_of(self, item: LineComment) -> LineComment:
        return line_of(item)

    def words_for(self, item: LineComment) -> str:
        return joined(place_of(item), item.text)

    def draw(self, painter: QPainter, place: QRectF, item: LineComment) -> None:
        where, half = f"{folder_name(item.path)}:{item.line}", place.adjusted(0, 0, -place.width() / 2, 0)
        taken = draw_line(painter, half, where, "news_ink", theme.font(is_bold=True, is_small=True))
        draw_line(painter, place.adjusted(taken + 10, 0, 0, 0), item.text)


class CommentForm(QFrame):
    edited = Signal(LineComment)

    def __init__(self, close: Callable[[], object]) -> None:
        super().__init__()
        self.comment, self._close = LineComment("", 0, ""), close
        self._place, self._field = Line(look="caption"), TextField("Comment", f"Your comment…  {SEND_KEYS}", 2, close)
        self._field.grow_up_to(5)
        self._field.textChanged.connect(lambda: self.edited.emit(replace(self.comment, text=self._field.toPlainText())))
        buttons = row((self._place, 1), Button("Remove", self._remove), Button("Done", close, "primary"))
        self.setLayout(column(self._field, buttons, gap=6))

    def edit(self, comment: LineComment) -> None:
        self._turn_to(comment)
        self._field.setPlainText(comment.text)
        self._field.moveCursor(QTextCursor.MoveOperation.End)
        self._field.setFocus()

    def follow(self, moves: Mapping[LineComment, int]) -> None:
        self._turn_to(_moved(self.comment, moves))

    def _turn_to(self, comment: LineComment) -> None:
        self.comment = comment
        self._place.setText(joined(place_of(comment), (comment.code or "").strip()))

    def _remove(self) -> None:
        self._field.clear()
        self._close()
