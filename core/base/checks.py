"""One thing that `doctor` looks at."""

from collections.abc import Callable

from msgspec import Struct

from .errors import TrayError


class Check(Struct, frozen=True):
    name: str
    # Says what it found, or raises TrayError with the remedy.
    run: Callable[[], str]
    is_vital: bool = False  # the tray is broken without it


def require(is_there: object, found: str, remedy: str) -> str:
    if not is_there:
        raise TrayError(remedy)
    return found
