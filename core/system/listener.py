"""The listening end of a channel."""

import contextlib
import itertools
import json
import os
import socket
from pathlib import Path
from typing import Any

from ..base.files import private_dir, remove_file, write_atomically
from . import channel
from .host import host

_MAX_GREETING_BYTES = 16 * 1024 * 1024
_GREETING_SECONDS = 5


class Listener:
    def __init__(self, address_file: Path) -> None:
        self._token = os.urandom(24).hex()
        self._cleanup = contextlib.ExitStack()
        private_dir(address_file.parent)
        remove_file(address_file)  # one left by a crash would send callers here with the wrong token
        self.socket, address = host.listen(address_file, self._cleanup)
        self._cleanup.callback(self.socket.close)
        write_atomically(address_file, json.dumps({"version": 1, "token": self._token, **address}).encode())
        self._cleanup.callback(remove_file, address_file)

    def greet(self, connection: socket.socket) -> Any:
        """The caller's message, once its token is right."""
        connection.settimeout(_GREETING_SECONDS)
        with connection.makefile("rb") as lines:
            greeting = channel.parse(lines.readline(_MAX_GREETING_BYTES))
        token = greeting.get("token") if isinstance(greeting, dict) else None
        # In constant time, as hmac.compare_digest would be. That would load OpenSSL, which is 4 MB.
        if sum(given != own for given, own in itertools.zip_longest(ascii(token)[:200], ascii(self._token))):
            raise ConnectionError("wrong token")
        return greeting.get("message")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._cleanup.close()
