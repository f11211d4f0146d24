"""A private, local channel of JSON lines, found through an address file that only the user can read.

It is a Unix socket where there are any, and a loopback port on Windows. Either way the first
message must carry the token from the address file. This is the caller's end; listener.py has the other.
"""

import contextlib
import json
import socket
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

# More than a socket holds, so one read takes all that waits.
_CHUNK_BYTES = 1024 * 1024


class CutShort(ConnectionError):
    def __init__(self) -> None:
        super().__init__("the other side sent no whole message")


def send(connection: socket.socket, message: Any) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def parse(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise CutShort from None


def replies(address_file: Path, message: Any, timeout: float | None) -> Generator[Any, None, None]:
    """Until the other side closes, the newest reply that has come since the last was taken.

    Raises FileNotFoundError or ConnectionRefusedError if nobody listens.
    """
    address = json.loads(address_file.read_bytes())
    if not (isinstance(address, dict) and "token" in address and {"port", "socket"} & set(address)):
        raise ValueError("not an address")
    if sys.platform == "win32":  # not through the host, whose imports would slow `status`
        family, target = socket.AF_INET, ("127.0.0.1", address["port"])
    else:
        family, target = socket.AF_UNIX, address["socket"]
    with socket.socket(family) as connection:
        connection.settimeout(timeout)
        connection.connect(target)
        send(connection, {"token": address["token"], "message": message})
        unfinished = b""
        while received := connection.recv(_CHUNK_BYTES):
            *lines, unfinished = (unfinished + received).split(b"\n")
            if lines:
                yield parse(lines[-1])


def ask(address_file: Path, message: Any, timeout: float) -> Any:
    with contextlib.closing(replies(address_file, message, timeout)) as received:
        for reply in received:
            return reply
    raise CutShort
