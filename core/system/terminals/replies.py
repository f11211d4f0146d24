"""Reading another program's JSON."""

from typing import TypeVar

import msgspec

from ...base.errors import TrayError

Shape = TypeVar("Shape")


def parsed(text: str, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise TrayError(f"Its answer is not in a form that we know ({error}).") from None
