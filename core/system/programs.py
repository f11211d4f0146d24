"""Running another program to its end: never through a shell, never without a timeout, never with a console flash."""

import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from .environment import clean_environment

_NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def found_in(folders: Iterable[str], file_names: Sequence[str]) -> Iterator[Path]:
    for folder in folders:
        for name in file_names:
            # With a folder in the name, Windows does not look in the current one first.
            if found := shutil.which(str(Path(folder, name))):
                yield Path(found)


def run(
    command: Sequence[str], timeout: float | None = 15, stdin: str = "", environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        env=clean_environment() if environment is None else environment,
        start_new_session=True,
        creationflags=_NO_CONSOLE,
    )


def feed(command: Sequence[str], data: bytes, timeout: float) -> int:
    """Its output is not read, so it can neither fill our memory nor hold us by leaving a child behind."""
    return subprocess.run(
        command,
        input=data,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=timeout,
        env=clean_environment(),
        creationflags=_NO_CONSOLE,
    ).returncode
