"""Running another program to its end: never through a shell, never without a timeout, never with a console flash."""

import contextlib
import os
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


def run_on_bytes(
    command: Sequence[str], timeout: float, stdin: bytes, environment: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        timeout=timeout,
        env=environment,
        start_new_session=True,
        creationflags=_NO_CONSOLE,
    )


def feed(command: Sequence[str], data: bytes, timeout: float) -> int:
    """Its output is not read, so it can neither fill our memory nor hold us by leaving a child behind."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=clean_environment(),
        start_new_session=True,
        creationflags=_NO_CONSOLE,
    ) as child:
        try:
            child.communicate(data, timeout)
        except subprocess.TimeoutExpired:
            _kill_with_its_descendants(child.pid)
            raise
    return child.returncode


def _kill_with_its_descendants(pid: int) -> None:
    """It has not been waited for, so the PID is still its own."""
    import psutil

    for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if kill_group := getattr(os, "killpg", None):  # for those whose own parent has gone
        with contextlib.suppress(OSError):
            kill_group(pid, 9)
