"""What both ways of carrying a request take and give."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct


class Broken(Exception):
    """Its text says how."""


class BadCertificate(Broken):
    pass


class Request(Struct, frozen=True):
    method: str
    target: str  # the path and the query, quoted
    headers: Mapping[str, str]
    content: bytes


class Reply(Struct, frozen=True):
    status: int
    content_type: str
    challenge: str
    chunks: Iterator[bytes]
    socket: socket.socket


class Deadline:
    """For the whole exchange, since a reply that trickles in meets the timeout of no single read."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._moment = seconds, time.monotonic() + seconds
        self._before_a_read: Callable[[], None] | None = None

    def hold_for_each_read(self, before_a_read: Callable[[], None]) -> None:
        """For a stream, which has no end."""
        self._before_a_read = before_a_read

    def left(self) -> float:
        """It is asked before each read."""
        if self._before_a_read:
            self._before_a_read()
            return self._seconds
        if (left := self._moment - time.monotonic()) <= 0:
            raise Broken("timed out")
        return left
