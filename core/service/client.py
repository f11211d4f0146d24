"""The command line's end of the control channel. It imports little, so that `status` is quick."""

from pathlib import Path
from typing import Any

from ..base import paths
from ..base.errors import BadInput, TrayError
from ..system import channel


class NotRunning(TrayError):
    def __init__(self) -> None:
        super().__init__("The tray is not running. Start it with `opencode-tray`.")


def address_file() -> Path:
    return paths.state_dir() / "control.json"


def call(command: str, timeout: float = 180, **arguments: Any) -> Any:
    try:
        reply = channel.ask(address_file(), {"command": command, "arguments": arguments}, timeout)
    # Windows refuses the address file for a moment while a starting tray writes it.
    except (FileNotFoundError, NotADirectoryError, PermissionError, ConnectionRefusedError, ValueError):
        raise NotRunning from None
    except OSError as error:
        raise TrayError(f"The tray did not answer ({error}). Try again, or quit it and start it anew.") from None
    if "error" in reply:
        raise (BadInput if reply["bad_input"] else TrayError)(reply["error"])
    return reply["result"]
