"""The history, the latest first."""

import datetime

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from ....core.base.text import joined
from ....core.state.activity import is_a_death
from ....core.state.events import moment_of
from ....core.state.model import Event, EventName
from ...wording.events import detail_of, headline_of
from ..parts import theme
from ..parts.glyphs import draw_dot
from ..parts.rows import Rows
from ..parts.text import draw_line

_WORTH_HEEDING = (
    EventName.PERMISSION_ASKED,
    EventName.QUESTION_ASKED,
    EventName.SESSION_FAILED,
    EventName.SESSION_INTERRUPTED,
    EventName.SESSION_LOOPING,
    EventName.SESSION_RETRYING,
    EventName.SESSION_STALLED,
    EventName.BUDGET_REACHED,
    EventName.MEMORY_HIGH,
)


def searched_text(event: Event) -> str:
    names = event.event, event.directory, event.session, str(event.pid or "")
    return joined(headline_of(event), detail_of(event), *names).casefold()


def _when(event: Event) -> str:
    moment = datetime.datetime.fromtimestamp(moment_of(event))
    return moment.strftime("%H:%M:%S" if moment.date() == datetime.date.today() else "%b %d %H:%M")


def _tone_of(event: Event) -> str:
    if is_a_death(event) or event.event in (EventName.HEALTH_CHECK_FAILED, EventName.RECOVERY_GAVE_UP):
        return "down"
    return (
        "attention"
        if event.event in _WORTH_HEEDING
        else "healthy"
        if event.event == EventName.SESSION_FINISHED
        else "off"
    )


class History(Rows[Event]):
    def __init__(self) -> None:
        super().__init__("History", 1)

    def words_for(self, item: Event) -> str:
        return joined(_when(item), headline_of(item), detail_of(item))

    def draw(self, painter: QPainter, place: QRectF, item: Event) -> None:
        left = self.fontMetrics().horizontalAdvance("Dec 26 00:00") + 6
        draw_line(painter, place, _when(item), "muted", theme.font(is_small=True))
        draw_dot(painter, QPointF(place.left() + left, place.center().y()), _tone_of(item), 3.5)
        left += 14 + round(draw_line(painter, place.adjusted(left + 14, 0, 0, 0), headline_of(item)))
        draw_line(painter, place.adjusted(left + 10, 0, 0, 0), detail_of(item), "muted")
