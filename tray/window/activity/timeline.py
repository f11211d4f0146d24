"""A lane for each session, with its work, its waits and how its turns ended, over one axis of time."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ....core.base.text import clock, count, duration, joined
from ....core.state.model.activity import Activity
from ....core.wording.numbers import price
from ..parts import theme
from ..parts.glyphs import draw_state, fill
from ..parts.rows import Rows
from ..parts.text import CENTRE, RIGHT, draw_hint, draw_line
from .lanes import Lane, MarkKind, length_of

_NAME_SHARE, _COST_WIDTH = 0.33, 52
_MARKS: dict[MarkKind, str] = {"finished": "idle", "failed": "failed", "cut off": "interrupted", "died": "down"}
_MARK_RADIUS = 8
_SHORTEST_AXIS_SECONDS = 300
_HOUR, _DAY = 3600, 86_400
_STEPS = (60, 120, 300, 600, 900, 1800, _HOUR, 2 * _HOUR, 4 * _HOUR, 6 * _HOUR, 12 * _HOUR)
_STEPS_OF_DAYS = (1, 2, 7, 14, 30, 91, 365)
_LABEL_WIDTH = 70


class Timeline(Rows[Lane]):
    def __init__(self) -> None:
        super().__init__("Timeline", 0.85)
        self.start, self.end = 0.0, 1.0
        self._left: float | None = None

    def show_lanes(self, lanes: Sequence[Lane], activity: Activity, left: float | None) -> None:
        """Show the lanes from the earliest thing in them, or from when the user left if that is in the range."""
        self._left = left if left and left >= activity.start - _SHORTEST_AXIS_SECONDS else None
        starts = [activity.end - _SHORTEST_AXIS_SECONDS, self._left or activity.end, *(lane.earliest for lane in lanes)]
        self.start, self.end = min(starts), activity.end
        self.show_items(lanes)

    def key_of(self, item: Lane) -> str:
        return item.about

    def words_for(self, item: Lane) -> str:
        kinds = [kind for _, kind in item.marks]
        return joined(
            item.title,
            item.name,
            f"worked {duration(length_of(item.work))}" if item.work else "",
            f"waited {duration(length_of(item.waits))}" if item.waits else "",
            *(f"{kind} {count(kinds.count(kind), 'time')}" for kind in _MARKS if kind in kinds),
            price(item.cost),
        )

    def x_of(self, moment: float) -> float:
        left, right = self.viewport().width() * _NAME_SHARE + 20, self.viewport().width() - _COST_WIDTH - 20
        return left + (right - left) * (moment - self.start) / (self.end - self.start)

    def x_of_leaving(self) -> float | None:
        return self.x_of(self._left) if self._left else None

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Yield the x and label of each tick on the axis, at round local times."""
        steps = (*_STEPS, *(days * _DAY for days in _STEPS_OF_DAYS))
        step = next(
            (each for each in steps if self.x_of(self.start + each) - self.x_of(self.start) >= _LABEL_WIDTH), steps[-1]
        )
        moment = datetime.datetime.combine(datetime.date.fromtimestamp(self.start), datetime.time())
        while (stamp := moment.timestamp()) < self.end:
            if stamp >= self.start:
                yield self.x_of(stamp), clock(stamp) if moment.hour or moment.minute else f"{moment:%b} {moment.day}"
            moment += datetime.timedelta(seconds=step)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            for x, _ in self.ticks():
                painter.fillRect(QRectF(round(x), 0, 1, self.height()), theme.colour("line"))
            if (left := self.x_of_leaving()) is not None:
                painter.setPen(QPen(theme.colour("news"), 1, Qt.PenStyle.DashLine))
                painter.drawLine(round(left), 0, round(left), self.height())
        super().paintEvent(event)

    def draw(self, painter: QPainter, place: QRectF, item: Lane) -> None:
        names = QRectF(place.left(), place.top(), self.viewport().width() * _NAME_SHARE - 6, place.height())
        name = item.name if item.title else ""
        room_for_it = min(self.fontMetrics().horizontalAdvance(name) + 8, names.width() / 3)
        taken = draw_line(painter, names.adjusted(0, 0, -room_for_it, 0), item.title or item.name)
        draw_hint(painter, names.adjusted(taken + 8, 1, 0, 0), name)
        draw_hint(painter, place, price(item.cost), RIGHT)
        middle = place.center().y()
        for tone, spans in (("working", item.work), ("attention", item.waits)):
            # Many spans fall on one pixel.
            for left, right in {(round(self.x_of(start)), round(self.x_of(end))) for start, end in spans}:
                fill(painter, QRectF(left, middle - 5, max(right - left, 3), 10), tone, 3)
        for x, kind in sorted(
            {(round(self.x_of(moment) / 4) * 4, kind) for moment, kind in item.marks},
            key=lambda mark: (mark[1] != "finished", mark[0]),
        ):
            draw_state(painter, _MARKS[kind], QPointF(x, middle), _MARK_RADIUS)


class Axis(QWidget):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self.setFixedHeight(self.fontMetrics().height() + 2)

    def paintEvent(self, _event: QPaintEvent) -> None:
        def place_at(x: float) -> QRectF:
            return QRectF(x - _LABEL_WIDTH / 2, 0, _LABEL_WIDTH, self.height())

        left = self._timeline.x_of_leaving()
        with QPainter(self) as painter:
            for x, label in self._timeline.ticks():
                if left is None or abs(x - left) > 0.7 * _LABEL_WIDTH:
                    draw_hint(painter, place_at(x), label, CENTRE)
            if left is not None:
                font = theme.font(is_bold=True, is_small=True)
                draw_line(painter, place_at(left), "You left", "news_ink", font, CENTRE)


class Legend(QWidget):
    """What the bars and marks mean, each with its sum, and the whole cost."""

    def __init__(self) -> None:
        super().__init__()
        self._bars, self._marks, self._cost = list[tuple[str, str]](), list[tuple[MarkKind, str]](), ""
        self.setFixedHeight(self.fontMetrics().height() + 10)

    def show_sums(self, lanes: Sequence[Lane]) -> None:
        waited = sum(length_of(lane.waits) for lane in lanes)
        kinds = Counter(kind for lane in lanes for _, kind in lane.marks)
        self._bars = [("working", "working"), *[("attention", f"waited {duration(waited)} for you")] * bool(waited)]
        self._marks = [(kind, f"{kinds[kind]} {kind}") for kind in _MARKS if kinds[kind]]
        self._cost = price(sum(lane.cost for lane in lanes))
        self.setAccessibleName("Sums")
        self.setAccessibleDescription(joined(*(words for _, words in (*self._bars[1:], *self._marks)), self._cost))
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        place, middle = QRectF(self.rect()).adjusted(12, 0, -12, 0), self.height() / 2
        with QPainter(self) as painter:

            def name(words: str) -> None:
                place.setLeft(place.left() + 34 + draw_hint(painter, place.adjusted(20, 0, 0, 0), words))

            taken = draw_line(painter, place, self._cost, font=theme.font(is_bold=True, is_small=True), side=RIGHT)
            place.setRight(place.right() - taken - 8)
            for tone, words in self._bars:
                fill(painter, QRectF(place.left(), middle - 4, 14, 8), tone, 3)
                name(words)
            for kind, words in self._marks:
                if place.width() > _LABEL_WIDTH / 2:
                    draw_state(painter, _MARKS[kind], QPointF(place.left() + 7, middle), _MARK_RADIUS)
                    name(words)
