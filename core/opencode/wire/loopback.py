"""Plain HTTP on this machine, which is nearly all that we speak.

It uses h11, httpx's own parser, without httpx and TLS: those would add 8 MB, and most of the cost of idling.
"""

import contextlib
import re
import socket
from collections.abc import Iterator

import h11

from .exchange import Broken, Deadline, Reply, Request

URL = re.compile(r"http://(127\.0\.0\.1|\[::1\]):[0-9]+")
_CHUNK_BYTES = 64 * 1024


@contextlib.contextmanager
def exchange(url: str, request: Request, deadline: Deadline) -> Iterator[Reply]:
    parser = h11.Connection(h11.CLIENT)
    with _sent(_address_of(url), _encoded(url, request, parser), deadline.left()) as connection:
        events = _events(connection, parser, deadline)
        response = next((each for each in events if isinstance(each, h11.Response)), None)
        if not response:
            raise Broken("it hung up")
        named = {name: value.decode("latin-1") for name, value in response.headers}
        chunks = (bytes(each.data) for each in events if isinstance(each, h11.Data))
        kind, challenge = named.get(b"content-type", ""), named.get(b"www-authenticate", "")
        yield Reply(response.status_code, kind, challenge, chunks, connection)


class Repeated:
    """A request whose short reply is only compared with the last. Parsing it would cost three times as much."""

    def __init__(self, url: str, request: Request) -> None:
        self._address, self._encoded = _address_of(url), _encoded(url, request, h11.Connection(h11.CLIENT))
        self._body = b""

    def succeeds_as_before(self, seconds: float) -> bool:
        """False also where that cannot be told, as when the reply comes in pieces."""
        with _sent(self._address, self._encoded, seconds) as connection:
            try:
                head, _, body = connection.recv(4096).partition(b"\r\n\r\n")
            except OSError as error:
                raise Broken(error.strerror or error) from None
        earlier, self._body = self._body, body if head.startswith(b"HTTP/1.1 200 ") else b""
        return bool(earlier) and earlier == self._body


def _address_of(url: str) -> tuple[str, int]:
    host, _, port = url.removeprefix("http://").rpartition(":")
    return host.strip("[]"), int(port)


def _encoded(url: str, request: Request, parser: h11.Connection) -> bytes:
    headers = [("Host", url.removeprefix("http://")), *request.headers.items()]
    if request.method != "GET":
        headers.append(("Content-Length", str(len(request.content))))
    return parser.send(h11.Request(method=request.method, target=request.target, headers=headers)) + request.content


def _sent(address: tuple[str, int], data: bytes, seconds: float) -> socket.socket:
    connection = None
    try:
        connection = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
        connection.settimeout(seconds)
        connection.connect(address)
        connection.sendall(data)
    except OSError as error:
        if connection:
            connection.close()
        raise Broken(error.strerror or error) from None
    return connection


def _events(connection: socket.socket, parser: h11.Connection, deadline: Deadline) -> Iterator[object]:
    try:
        while not isinstance(event := parser.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if event is h11.NEED_DATA:
                if (seconds := deadline.left()) != connection.gettimeout():
                    connection.settimeout(seconds)
                parser.receive_data(connection.recv(_CHUNK_BYTES))
            else:
                yield event
    except h11.ProtocolError:
        raise Broken("it hung up" if parser.trailing_data[1] else "its reply is not HTTP") from None
    except OSError as error:
        raise Broken(error.strerror or error) from None
