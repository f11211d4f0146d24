"""Windows Terminal."""

import os
from collections.abc import Sequence
from pathlib import Path

from .. import programs


def find() -> Path | None:
    return next(programs.found_in(filter(os.path.isabs, os.get_exec_path()), ["wt.exe"]), None)


def new_tab(program: str, command: Sequence[str]) -> list[str]:
    return [program, "new-tab", *(argument.replace(";", "\\;") for argument in command)]
