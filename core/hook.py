"""The user's own command, given each event as JSON on its standard input."""

import os
import subprocess

from opencode_tray.core import history
from opencode_tray.core.errors import TrayError
from opencode_tray.core.launch import programs
from opencode_tray.core.settings import Hook
from opencode_tray.core.state.model import Event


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
