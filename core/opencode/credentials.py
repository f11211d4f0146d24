"""Finding a process's own password."""

import contextlib
import json
from collections.abc import Mapping

from ..base.errors import BadInput
from ..base.files import read_text
from .folders import opencode_dir

# In the order in which 2.x prefers them. 1.x knows only the second.
PASSWORD_VARIABLES = ("OPENCODE_PASSWORD", "OPENCODE_SERVER_PASSWORD")
USERNAME_VARIABLE = "OPENCODE_SERVER_USERNAME"


def passwords_of(pid: int, environment: Mapping[str, str]) -> list[str]:
    """The likeliest first."""
    found = [_service_password(pid, environment), *map(environment.get, PASSWORD_VARIABLES)]
    return list(dict.fromkeys(password for password in found if password))


def _service_password(pid: int, environment: Mapping[str, str]) -> str | None:
    """Builds of some channels, such as Nix's, write service-CHANNEL.json."""
    for path in opencode_dir("state", environment).glob("service*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, BadInput):
            if (service := json.loads(read_text(path, 65536)))["pid"] == pid:
                return str(service["password"])
    return None


def as_environment(password: str | None, username: str = "opencode") -> dict[str, str]:
    return {**dict.fromkeys(PASSWORD_VARIABLES, password), USERNAME_VARIABLE: username} if password else {}
