"""A private, local channel of JSON lines, found through an address file that only the user can read.

It is a Unix socket where there are any, and a loopback port on Windows. Either way the first
message must carry the token from the address file.
"""

import contextlib
import json
import os
import socket
import struct
import sys
from pathlib import Path
from typing import Any

from ..base.files import private_dir, write_atomically

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
# sockaddr_un holds 104 bytes on macOS and 108 on Linux.
_LONGEST_SOCKET_PATH = 100
_GREETING_SECONDS = 5


def send(connection: socket.socket, message: Any) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def receive(connection: socket.socket) -> Any:
    with connection.makefile("rb") as stream:
        line = stream.readline(MAX_MESSAGE_BYTES)
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise ConnectionError("the other side sent no whole message") from None


def ask(address_file: Path, message: Any, timeout: float) -> Any:
    """Raises FileNotFoundError or ConnectionRefusedError if nobody listens."""
    address = json.loads(address_file.read_bytes())
    if sys.platform == "win32":
        family, target = socket.AF_INET, ("127.0.0.1", address["port"])
    else:
        family, target = socket.AF_UNIX, address["socket"]
    with socket.socket(family) as connection:
        connection.settimeout(timeout)
        connection.connect(target)
        send(connection, {"token": address["token"], "message": message})
        return receive(connection)


class Listener:
    def __init__(self, address_file: Path) -> None:
        self._address_file = address_file
        self._token = os.urandom(24).hex()
        self._cleanup = contextlib.ExitStack()
        private_dir(address_file.parent)
        address_file.unlink(missing_ok=True)  # one left by a crash would send callers here with the wrong token
        if sys.platform == "win32":
            self.socket = socket.create_server(("127.0.0.1", 0))
            address = {"port": self.socket.getsockname()[1]}
        else:
            path = self._socket_path()
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.bind(str(path))
            path.chmod(0o600)
            self.socket.listen(64)
            self._cleanup.callback(path.unlink, missing_ok=True)
            address = {"socket": str(path)}
        self._cleanup.callback(self.socket.close)
        write_atomically(address_file, json.dumps({"version": 1, "token": self._token, **address}).encode())
        self._cleanup.callback(address_file.unlink, missing_ok=True)

    def _socket_path(self) -> Path:
        path = self._address_file.with_suffix(".sock")
        if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
            import tempfile

            path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "sock")
        path.unlink(missing_ok=True)
        return path

    def greet(self, connection: socket.socket) -> Any:
        """The caller's message, once its token is right."""
        import hmac

        connection.settimeout(_GREETING_SECONDS)
        greeting = receive(connection)
        token = greeting.get("token") if isinstance(greeting, dict) else None
        if not hmac.compare_digest(ascii(token), ascii(self._token)):
            raise ConnectionError("wrong token")
        return greeting.get("message")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._cleanup.close()


def peer_pid(connection: socket.socket) -> int | None:
    """As the OS tells it, not as the caller claims."""
    if sys.platform == "linux":
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    if sys.platform == "darwin":
        sol_local, local_peerpid = 0, 2  # <sys/un.h>
        return connection.getsockopt(sol_local, local_peerpid)
    import psutil

    ends = (connection.getpeername(), connection.getsockname())
    return next((each.pid for each in psutil.net_connections("tcp4") if (each.laddr, each.raddr) == ends), None)
