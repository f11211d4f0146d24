"""The environment that a program gets from us."""

import json
import os
import sys
from collections.abc import Mapping

from ..base import markers

# The folder of a frozen build's libraries.
BUNDLE: str | None = getattr(sys, "_MEIPASS", None)
_NOT_PASSED_ON = (*markers.OF_AN_AGENT, markers.LAUNCH, markers.TEAMMATE, markers.WOKEN, markers.HELPER, markers.SAVED)


def clean_environment(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The user's own, without what a frozen build, an agent or a teammate's server added to it."""
    originals: dict[str, str | None] = json.loads(inherited.get(markers.SAVED, "{}"))
    if BUNDLE:
        originals.update(_before_freezing(inherited, BUNDLE))
    merged = {**inherited, **originals}
    return {name: value for name, value in merged.items() if value is not None and name not in _NOT_PASSED_ON}


def _before_freezing(inherited: Mapping[str, str], bundle: str) -> dict[str, str | None]:
    """None for a variable that PyInstaller added."""
    added = [name for name, value in inherited.items() if name.startswith("_PYI") or bundle in value]
    folders = inherited.get("PATH", "").split(os.pathsep)
    return {
        **dict.fromkeys(added),
        "LD_LIBRARY_PATH": inherited.get("LD_LIBRARY_PATH_ORIG"),
        "LD_LIBRARY_PATH_ORIG": None,
        "PATH": os.pathsep.join(folder for folder in folders if not folder.startswith(bundle)),
    }
