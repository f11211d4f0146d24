"""The menu in a helper's window, for a tray that can show none."""

from collections.abc import Sequence

import msgspec

from ...core.base import helpers
from ...core.system import run_helper
from ..menu.clicks import Action
from ..menu.rows import Row


def pop_up(rows: Sequence[Row]) -> Action | None:
    """Waits for the user's choice. The helper gets a number in place of each action."""
    actions: list[Action] = []

    def numbered(row: Row) -> helpers.MenuEntry:
        number = None
        if row.action:
            number = len(actions)
            actions.append(row.action)
        return helpers.MenuEntry(row.label, number, row.checked, tuple(map(numbered, row.children)))

    chosen = msgspec.convert(run_helper.ask(helpers.PopUpMenu(), list(map(numbered, rows)), None), int | None)
    return None if chosen is None else actions[chosen]
