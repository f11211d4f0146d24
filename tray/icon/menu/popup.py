"""The menu in a window, for a tray that can show none."""

from collections.abc import Sequence

from ....core.service import dialogs
from .clicks import Action
from .rows import Row


def pop_up(rows: Sequence[Row]) -> Action | None:
    """Waits for the user's choice."""
    actions: list[Action] = []

    def entry(row: Row) -> dialogs.MenuEntry:
        number = None
        if row.action:
            number = len(actions)
            actions.append(row.action)
        return dialogs.MenuEntry(row.label, number, bool(row.checked), tuple(map(entry, row.children)))

    chosen = dialogs.show(dialogs.MenuForm(tuple(map(entry, rows)))).chosen_number
    return None if chosen is None else actions[chosen]
