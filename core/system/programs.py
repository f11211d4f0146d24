"""Running another program to its end: never through a shell, never without a timeout, never with a console flash."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..base.threads import start_thread
from .environment import clean_environment

# So that on Windows a console program opens no window.
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_CANCELLING_SECONDS = 0.1
# Its input ends when we do. A second line lets the child go.
_WATCHDOG = 'read group && { read done || kill -s KILL -- "-$group"; }'


def found_in(folders: Iterable[str], file_names: Sequence[str]) -> Iterator[Path]:
    for folder in folders:
        for name in file_names:
            # With a folder in the name, Windows does not look in the current one first.
            if found := shutil.which(str(Path(folder, name))):
                yield Path(found)


def run(
    command: Sequence[str],
    timeout: float | None = 15,
    stdin: str = "",
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=stdin,
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        env=clean_environment() if environment is None else environment,
        start_new_session=True,
        creationflags=NO_CONSOLE,
    )


def start_with_pipes(command: Sequence[str], environment: Mapping[str, str]) -> "subprocess.Popen[str]":
    """Start a program that answers lines with lines, and ends when its input does."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        env=environment,
        start_new_session=True,
        creationflags=NO_CONSOLE,
    )


def start_with_one_output(command: Sequence[str], environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Start a program with no terminal to ask anything in. Its errors come on the same pipe as its output."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
        creationflags=NO_CONSOLE,
    )


def kill_its_group(child: "subprocess.Popen[bytes]") -> None:
    """Kill a child that has not been waited for, and what it has started unless that has a session of its own."""
    if sys.platform == "win32":
        _kill_with_its_descendants(child.pid)
    else:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, 9)


def feed(command: Sequence[str], data: bytes, timeout: float, cancelled: threading.Event | None = None) -> int:
    """Runs a program on the data and returns its exit code. It is ended at the timeout, on `cancelled`, or with us.

    Its output is not read, so it can neither fill our memory nor hold us by leaving a child behind.
    """
    with tether() as tie:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=clean_environment(),
            start_new_session=True,
            creationflags=NO_CONSOLE,
        )
        tie(child.pid)
        start_thread("input", lambda: _write_the_input(child, data))  # it may never read
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and not (cancelled and cancelled.is_set()):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(_CANCELLING_SECONDS)
        _kill_with_its_descendants(child.pid)
        child.wait()
        raise subprocess.TimeoutExpired(command, timeout)


def _write_the_input(child: "subprocess.Popen[bytes]", data: bytes) -> None:
    assert child.stdin
    with contextlib.suppress(OSError), child.stdin:
        child.stdin.write(data)


def _kill_with_its_descendants(pid: int) -> None:
    # The child has not been waited for, so the PID is still its own.
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):  # Windows, if it has just ended
        for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    if kill_group := getattr(os, "killpg", None):  # for those whose own parent has gone
        with contextlib.suppress(OSError):
            kill_group(pid, 9)


@contextlib.contextmanager
def tether() -> Iterator[Callable[[int], None]]:
    """Gives a function that ties a process and its descendants until the block is left.

    Except on Windows, the process must lead a process group.
    """
    if sys.platform == "win32":
        from .windows.jobs import job_that_ends_with_us

        with job_that_ends_with_us() as add:
            yield add
    else:
        command, nowhere = ["/bin/sh", "-c", _WATCHDOG], subprocess.DEVNULL
        with subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={}, start_new_session=True
        ) as watchdog:

            def tell(line: object) -> None:
                assert watchdog.stdin
                with contextlib.suppress(BrokenPipeError):
                    watchdog.stdin.write(f"{line}\n".encode())

            tied: list[int] = []

            def tie(pid: int) -> None:
                tied.append(pid)
                tell(pid)

            try:
                yield tie
            finally:
                if tied:
                    tell("done")
