"""Running other programs: never through a shell, never without a timeout, never with a console flash."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..base import markers, paths
from ..base.errors import TrayError
from ..base.files import change_stamp, keep_newest, open_private, private_dir, read_tail
from ..base.threads import start_thread
from ..state.model import ProcessId
from .process import identify

IS_FROZEN = hasattr(sys, "_MEIPASS")
# Where installers put OpenCode and tmux. A desktop session's PATH often lacks them.
_USUAL_FOLDERS = ("~/.opencode/bin", "~/.local/bin", "~/.bun/bin", "/opt/homebrew/bin", "/usr/local/bin")
# What OpenCode sets for its children. They would make a new program look like an agent's tool.
_AGENT_VARIABLES = ("OPENCODE", "OPENCODE_PID", "OPENCODE_SESSION_ID", "OPENCODE_TERMINAL", "AGENT")
_OUTPUT_BYTES = 2 * 1024 * 1024
_OUTPUTS_KEPT = 100

if sys.platform == "win32":
    _HIDDEN: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    _HIDDEN: dict[str, Any] = {}


def clean_environment(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The user's own, without what a frozen build, an agent or a teammate's server added to it."""
    saved: dict[str, str | None] = json.loads(inherited.get(markers.SAVED, "{}"))
    if IS_FROZEN:
        _undo_dll_directory()
        bundle = str(getattr(sys, "_MEIPASS"))  # noqa: B009
        saved.update({name: None for name, value in inherited.items() if name.startswith("_PYI") or bundle in value})
        saved.update(LD_LIBRARY_PATH=inherited.get("LD_LIBRARY_PATH_ORIG"), LD_LIBRARY_PATH_ORIG=None)
        folders = inherited.get("PATH", "").split(os.pathsep)
        saved["PATH"] = os.pathsep.join(folder for folder in folders if not folder.startswith(bundle))
    dropped = (*_AGENT_VARIABLES, markers.LAUNCH, markers.TEAMMATE, markers.WOKEN, markers.HELPER, markers.SAVED)
    return {name: value for name, value in {**inherited, **saved}.items() if value is not None and name not in dropped}


@functools.cache
def _undo_dll_directory() -> None:
    """PyInstaller's search path for libraries would be inherited by every child."""
    if sys.platform == "win32":
        import ctypes

        os.add_dll_directory(getattr(sys, "_MEIPASS"))  # noqa: B009
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def own_command(*arguments: str, windowed: bool = False) -> list[str]:
    """Runs this program again. On Windows there are two of it: one with a console and one without."""
    program = Path(sys.executable)
    if sys.platform == "win32":
        name = "opencode-tray" if IS_FROZEN else "python"
        twin = program.with_name(f"{name}{'w' if windowed else ''}.exe")
        program = twin if twin.exists() else program
    # -P: a project with a folder named like one of our imports must not be imported.
    return [str(program), *(() if IS_FROZEN else ("-P", "-m", "opencode_tray.tray")), *arguments]


@functools.cache
def _login_path() -> str:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        printed = run([os.environ.get("SHELL", "/bin/sh"), "-ilc", "/usr/bin/env"], timeout=5).stdout
        return next((line[5:] for line in reversed(printed.splitlines()) if line.startswith("PATH=")), "")
    return ""


def search_folders() -> Iterator[str]:
    yield from filter(os.path.isabs, os.get_exec_path())
    yield from map(os.path.expanduser, _USUAL_FOLDERS)
    if sys.platform != "win32":
        yield from filter(os.path.isabs, _login_path().split(os.pathsep))


def find_all(name: str) -> Iterator[Path]:
    for folder in search_folders():
        # With a folder in the name, Windows does not look in the current one first.
        for suffix in (".exe", ".cmd") if sys.platform == "win32" else ("",):
            if found := shutil.which(str(Path(folder, name + suffix))):
                yield Path(found)


def find(name: str) -> str | None:
    return next((str(path) for path in find_all(name) if path.suffix.lower() != ".cmd"), None)


def environment_for(program: Path) -> dict[str, str]:
    """Where it was not on our PATH, nor will the tools be that it needs."""
    environment = clean_environment()
    if sys.platform == "darwin" or (sys.platform != "win32" and str(program.parent) not in os.get_exec_path()):
        environment["PATH"] = os.pathsep.join(dict.fromkeys(search_folders()))
    return environment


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
        **_HIDDEN,
    )


def run_own(*arguments: str, stdin: str = "", timeout: float | None = 600) -> str:
    """One of our commands, for work whose imports should not stay in the tray's memory."""
    try:
        done = run(own_command(*arguments), timeout, stdin, {**clean_environment(), "PYTHONUTF8": "1"})
    except subprocess.TimeoutExpired:
        raise TrayError(f"`opencode-tray {arguments[0]}` took over ten minutes. Run it in a terminal.") from None
    if done.returncode:
        raise TrayError(done.stderr.strip().rpartition("\n")[2].removeprefix("opencode-tray: "))
    return done.stdout.strip()


def run_team_command(verb: str, team: str, name: str) -> str:
    return run_own("team", verb, *(["--yes"] if verb in ("kill", "restart") else []), "--", team, name)


def feed(command: Sequence[str], data: bytes, timeout: float) -> int:
    """Its output is not read, so it can neither fill our memory nor hold us by leaving a child behind."""
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **_HIDDEN}
    return subprocess.run(command, input=data, timeout=timeout, env=clean_environment(), **quiet).returncode


class Started(Struct, frozen=True):
    process: ProcessId | None  # None if it has ended already
    token: str


def _output_path(token: str) -> Path:
    return paths.state_dir() / "output" / f"{Path(token).name}.log"


def output_of(token: str) -> str:
    return read_tail(_output_path(token), 16 * 1024)


def trim_output(token: str) -> None:
    if (stamp := change_stamp(path := _output_path(token))) and stamp[1] > _OUTPUT_BYTES:
        with contextlib.suppress(OSError):
            path.write_text(output_of(token), encoding="utf-8")


def start(
    command: Sequence[str], folder: str | None, environment: Mapping[str, str] | None = None, orphan: bool = False
) -> Started:
    """Starts a program that outlives us. An orphan is not our child, so whoever ends our tree misses it."""
    token = os.urandom(8).hex()
    variables = {**(clean_environment() if environment is None else environment), markers.LAUNCH: token}
    with contextlib.ExitStack() as files:
        output: Any = subprocess.DEVNULL
        with contextlib.suppress(OSError):  # a full disk is no reason not to start it
            keep_newest(private_dir(_output_path(token).parent), _OUTPUTS_KEPT)
            output = files.enter_context(open(_output_path(token), "ab", opener=open_private))
        options = {"cwd": folder, "env": variables, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            return Started(identify(_detach(command, options, orphan)), token)
        except OSError as error:
            raise TrayError(f"Cannot start {command[0]}: {error.strerror}. Check that it is installed whole.") from None


if sys.platform == "win32":

    def _detach(command: Sequence[str], options: dict[str, Any], orphan: bool) -> int:
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            child = subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **options)
        except PermissionError:  # our own job allows no breakaway
            child = subprocess.Popen(command, creationflags=flags, **options)
        start_thread("reaper", lambda: _reap(child))
        return child.pid

else:

    def _detach(command: Sequence[str], options: dict[str, Any], orphan: bool) -> int:
        if not orphan:
            child = subprocess.Popen(command, start_new_session=True, **options)
            start_thread("reaper", lambda: _reap(child))
            return child.pid
        reading, writing = os.pipe()

        def fork_again() -> None:
            if pid := os.fork():
                os.write(writing, b"%d" % pid)
                os._exit(0)

        with os.fdopen(reading, "rb", buffering=0) as pipe, os.fdopen(writing, "wb"):
            subprocess.Popen(command, start_new_session=True, preexec_fn=fork_again, **options).wait()
            return int(pipe.read(32))


def _reap(child: "subprocess.Popen[Any]") -> None:
    if sys.platform == "linux":
        # On an old kernel the zombie is the monitor's only source for the exit status.
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        time.sleep(1)
    child.wait()
