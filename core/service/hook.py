"""The user's own command, given each event as JSON on its standard input."""

import os
import subprocess

from ..base.errors import TrayError
from ..base.settings import Hook
from ..state.model import Event
from ..system import programs
from . import history


def run_hook(hook: Hook, event: Event) -> None:
    program = os.path.expanduser(hook.command[0])  # noqa: PTH111 (Path would drop a leading "./")
    try:
        code = programs.feed([program, *hook.command[1:]], history.encode(event) + b"\n", hook.timeout_seconds)
    except subprocess.TimeoutExpired:
        raise TrayError(
            f"{program} took over {hook.timeout_seconds} s and was ended. Raise hook.timeout_seconds."
        ) from None
    except OSError as error:
        raise TrayError(f"Cannot run {program}: {error.strerror}. Correct hook.command.") from None
    if code:
        raise TrayError(f"{program} exited with code {code}. Run it by hand to see why.")
