"""A private, local channel of JSON lines, found through an address file that only the user can read.

It is a Unix socket where there are any, and a loopback port on Windows. Either way the first
message must carry the token from the address file, which is in the spare folder if its own refused it.
This is the caller's end; listener.py has the other.
"""

import contextlib
import json
import socket
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

from ..base import spare

# More than a socket holds, so one read takes all that waits.
_CHUNK_BYTES = 1024 * 1024


class CutShort(ConnectionError):
    def __init__(self) -> None:
        super().__init__("the other side sent no whole message")


def send(connection: socket.socket, message: Any) -> None:
    """Send a message as one JSON line. The timeout is for each chunk, so it ends only a stalled transfer."""
    data = memoryview(json.dumps(message).encode() + b"\n")
    for start in range(0, len(data), _CHUNK_BYTES):
        connection.sendall(data[start : start + _CHUNK_BYTES])


def parse(line: bytes | bytearray) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise CutShort from None


def _connect(address_file: Path, timeout: float | None) -> tuple[socket.socket, str]:
    """Connect to the address in the file. Returns the socket, and the token to send on it."""
    address = json.loads(written := address_file.read_bytes())
    # Not through the host, whose imports would slow `status`.
    key, kind = ("port", int) if sys.platform == "win32" else ("socket", str)
    if not (isinstance(address, dict) and "token" in address and isinstance(address.get(key), kind)):
        raise ValueError("not an address")
    if sys.platform == "win32":
        family, target = socket.AF_INET, ("127.0.0.1", address[key])
    else:
        family, target = socket.AF_UNIX, address[key]
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(family))
        connection.settimeout(timeout)
        connection.connect(target)
        if address_file.read_bytes() != written:  # a listener that has started since would refuse our token
            raise ConnectionRefusedError("its listener has ended")
        on_failure.pop_all()
    return connection, address["token"]


def connect(address_file: Path, timeout: float | None) -> tuple[socket.socket, str]:
    """Connect to the address in the file, or else in its spare copy. Returns the socket and its token."""
    try:
        return _connect(address_file, timeout)
    except (OSError, ValueError):
        for copy in spare.copies_of(address_file):
            with contextlib.suppress(OSError, ValueError):
                return _connect(copy, timeout)
        raise


def open_with(address_file: Path, message: Any, timeout: float | None) -> socket.socket:
    """Connect, and send the first message. Raises FileNotFoundError or ConnectionRefusedError if nobody listens."""
    connection, token = connect(address_file, timeout)
    try:
        send(connection, {"token": token, "message": message})
    except OSError:
        connection.close()
        raise
    return connection


def replies(address_file: Path, message: Any, timeout: float | None) -> Generator[Any, None, None]:
    """Send a message and yield replies until the other side closes. Of several that wait, yield only the newest."""
    with open_with(address_file, message, timeout) as connection:
        unread = bytearray()
        while received := connection.recv(_CHUNK_BYTES):
            unread += received
            if b"\n" in received:
                *lines, unread = unread.rsplit(b"\n", 2)
                yield parse(lines[-1])


def ask(address_file: Path, message: Any, timeout: float) -> Any:
    with contextlib.closing(replies(address_file, message, timeout)) as received:
        for reply in received:
            return reply
    raise CutShort
