"""Showing other people's text as text."""

import re
import time
from collections.abc import Sequence

# Control codes, lone surrogates, and the invisible or direction marks that can disguise a command.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def one_line(text: str) -> str:
    return text.strip() if text.isprintable() else printable(re.sub(r"\s*[\r\n\t]\s*", " ", text).strip())


def clip(text: str, limit: int) -> str:
    """At most `limit` UTF-16 units, the strictest measure that any system applies."""
    if len(text) <= limit and text.isascii():
        return text
    units = text[: limit + 1].encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def folder_name(directory: str) -> str:
    with_slashes = directory if directory.startswith("/") else directory.replace("\\", "/")
    return with_slashes.rstrip("/").rpartition("/")[2] or directory


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def clock(moment: float) -> str:
    try:
        return time.strftime("%H:%M", time.localtime(moment))
    except (OverflowError, OSError, ValueError):  # it may be a server's number
        return "--:--"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if minutes else f"{seconds} s"


def money(cost: float) -> str:
    """OpenCode's prices are in dollars. A small cost must not read as none."""
    return f"${cost:.4f}".removesuffix("00") if 0 < cost < 0.1 else f"${cost:,.2f}"


def some_of(names: Sequence[str], room: int = 10) -> str:
    rest = f" and {len(names) - room:,} more" if names[room:] else ""
    return ", ".join(map(one_line, names[:room])) + rest
