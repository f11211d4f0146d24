"""The ways to another machine. Each is a command that gives us a pipe to a shell there."""

import re
import subprocess
from collections.abc import Sequence

from msgspec import Struct

from ..base.settings import Machine
from ..state.model.endings import Ending
from ..system.host import host
from ..system.programs import NO_CONSOLE

# Our script goes to its standard input, so no far shell splits or expands anything of ours.
SHELL = "/bin/sh"
_ASKING_SECONDS = 10
_NO_SHELL = re.compile(rf"{SHELL}\W.*(no such file|not found|not recognized)|execvpe\({SHELL}\) failed", re.IGNORECASE)


class Trouble(Struct, frozen=True):
    """Why a machine cannot be reached."""

    text: str  # the cause and the remedy, as sentences
    is_lasting: bool = False  # only the user can mend it, so it is tried again seldom


class Way:
    """A command of the user's own, which runs the program that follows it. Every method may block for some seconds."""

    # Whether our link would keep the machine running, so that we leave once no agent is left there.
    leaves_when_idle = False
    # How long after a link has broken it may still seem to run, though it has stopped.
    settling_seconds = 0.0

    def __init__(self, name: str, machine: Machine) -> None:
        self.name, self.machine = name, machine

    def shell(self) -> list[str]:
        """The command that runs a shell there, on our pipe."""
        return [*self.machine.command, SHELL]

    def environment(self) -> dict[str, str]:
        """The variables for `shell`. A tray that starts at login lacks the shell's SSH_AUTH_SOCK or DOCKER_HOST."""
        return host.users_environment()

    def terminal(self, far_command: Sequence[str]) -> list[str] | None:
        """The command that runs a fixed command of ours there, on the terminal that it is given. None if none can."""
        return None

    def ending_if_stopped(self) -> Ending | None:
        """How the machine has ended, if it is surely stopped. We then do not connect, which might start it."""
        return None

    def is_unused(self) -> bool:
        """Whether it runs with nobody there, so that connecting would keep it running."""
        return False

    def text_of(self, output: bytes) -> str:
        return output.decode(errors="replace")

    def explain(self, exit_code: int | None, said: str) -> Trouble:
        """Why the command ended before our program answered. `said` is the end of its output."""
        if _NO_SHELL.search(said):
            return Trouble(f"It has no {SHELL}. It needs a POSIX shell, and Python 3.11 or later.", is_lasting=True)
        ended = "broke off" if exit_code is None else f"ended with code {exit_code}"
        return Trouble(f"Its command {ended}. Try it in a terminal.{quoted(said)}")


def quoted(said: str) -> str:
    """The last line that a program has printed, as a sentence to add to ours."""
    line = said.strip().rpartition("\n")[2].strip()
    return f" It said: {line}" if line else ""


def ask(command: Sequence[str]) -> "subprocess.CompletedProcess[bytes]":
    """Run a program of this machine that only answers. If it fails, `stdout` has its errors too."""
    try:
        done = subprocess.run(
            command,
            input=b"",
            capture_output=True,
            timeout=_ASKING_SECONDS,
            env=host.users_environment(),
            start_new_session=True,
            creationflags=NO_CONSOLE,
        )
    except (OSError, subprocess.TimeoutExpired):
        return subprocess.CompletedProcess(command, -1, b"")
    return subprocess.CompletedProcess(command, done.returncode, done.stdout + done.stderr * bool(done.returncode))


def way_to(name: str, machine: Machine) -> Way:
    if machine.ssh:
        from .ssh import Ssh

        return Ssh(name, machine)
    if machine.wsl:
        from .wsl import Wsl

        return Wsl(name, machine)
    if machine.container:
        from .containers import Container

        return Container(name, machine)
    return Way(name, machine)
