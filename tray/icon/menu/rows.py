"""What a menu is made of."""

import textwrap
from collections.abc import Sequence

from msgspec import Struct

from ....core.base.text import clip, one_line
from .clicks import Action

LABEL_LIMIT = 110
_WRAP_AT = 70


class Row(Struct, frozen=True):
    """The key says what the row means, not where it is, so a click survives a change to the menu."""

    key: str
    label: str = ""  # none for a separator
    action: Action | None = None
    children: tuple["Row", ...] = ()
    checked: bool | None = None


def label(text: str) -> str:
    return clip(one_line(text[: 4 * LABEL_LIMIT]), LABEL_LIMIT)


def short(text: str, limit: int = 40) -> str:
    """For a name that must leave room for what follows it."""
    return clip(label(text), limit)


def item(text: str, action: Action, checked: bool | None = None) -> Row:
    return Row(repr(action), label(text), action, checked=checked)


def note(key: str, text: str) -> Row:
    return Row(key, label(text))


def paragraph(key: str, text: str, max_lines: int = 8) -> list[Row]:
    lines = textwrap.wrap(one_line(text[:2000]), _WRAP_AT, max_lines=max_lines, placeholder="…")
    return [note(f"{key} {number}", line) for number, line in enumerate(lines)]


def submenu(key: str, text: str, *groups: Sequence[Row]) -> Row:
    return Row(key, label(text), children=separated(*groups))


def separated(*groups: Sequence[Row]) -> tuple[Row, ...]:
    rows: list[Row] = []
    for number, group in enumerate(groups):
        if rows and group:
            rows.append(Row(f"separator {number}"))
        rows += group
    return tuple(rows)


def folded(key: str, rows: Sequence[Row], limit: int, pages: int = 6) -> list[Row]:
    """No menu grows taller than a screen: the rest goes into a submenu."""
    if len(rows) <= limit:
        return list(rows)
    rest = rows[limit - 1 :]
    more = folded(key, rest, 20, pages - 1) if pages else [note(key, "`opencode-tray status` lists them all")]
    return [*rows[: limit - 1], submenu(f"more {key}", f"{len(rest)} more", more)]


def confirmed(row: Row, warning: str | None) -> Row:
    """Asks first, by way of a submenu, if there is a warning."""
    if not warning:
        return row
    return submenu(f"confirm {row.key}", row.label, [Row(row.key, label(f"{row.label} anyway: {warning}"), row.action)])
