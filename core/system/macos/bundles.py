"""Finding the application that a process runs in."""

import contextlib
from collections.abc import Iterable

import psutil

from ..inspection import ancestry


def programs_above(pid: int) -> Iterable[str]:
    for process in ancestry(pid):
        with contextlib.suppress(psutil.Error):
            yield process.exe()


def bundle_of(program_paths: Iterable[str]) -> str:
    """The nearest application among them. Python's own bundle is not a terminal."""
    bundles = (path.partition(".app/")[0] + ".app" for path in program_paths if ".app/" in path)
    return next((bundle for bundle in bundles if not bundle.endswith("/Python.app")), "")
