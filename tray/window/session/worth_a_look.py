"""The strip above a conversation that says what deserves a look."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from ....core.state.model import Snapshot
from ....core.state.model.worth_a_look import RiskyCall
from ....core.state.views.worth_a_look import collisions_of
from ....core.wording.worth_a_look import collision_text, risky_text
from ...menu.rows import short
from ..parts.layout import column
from ..parts.notes import Note

_LISTED = 4


class WorthALook(QWidget):
    def __init__(self, rescue: Callable[[], object], show_session: Callable[[str], object]) -> None:
        super().__init__()
        self._rescue, self._show_session = rescue, show_session
        self._risky, self._collision = Note(self, is_verbatim=True), Note(self)
        self.setLayout(column(self._risky, self._collision, gap=6))

    def show_hints(self, state: Snapshot, session: str, risky: Sequence[RiskyCall]) -> None:
        lines = [short(risky_text(each.act, each.tool), 110) for each in risky[:_LISTED]]
        lines += [f"and {len(risky) - _LISTED} more"] if risky[_LISTED:] else []
        separator = "\n" if lines[1:] else " "
        self._risky.say(
            separator.join(["Worth a look:", *lines]) if lines else "", "attention", "Rescue files…", self._rescue
        )
        collisions = collisions_of(state, session)
        if collisions:
            other = next(each for each in collisions[-1].sessions if each != session)
            text = collision_text(list(dict.fromkeys(file for each in collisions for file in each.files)))
            self._collision.say(text, "attention", "Show the other", lambda: self._show_session(other))
        else:
            self._collision.clear()

    def has_any(self) -> bool:
        return bool(self._risky.text() or self._collision.text())
