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
    authority = url.removeprefix("http://")
    host, _, port = authority.rpartition(":")
    headers = [("Host", authority), *request.headers.items()]
    if request.method != "GET":
        headers.append(("Content-Length", str(len(request.content))))
    parser = h11.Connection(h11.CLIENT)
    head = parser.send(h11.Request(method=request.method, target=request.target, headers=headers))
    with contextlib.closing(_sent(host.strip("[]"), int(port), head + request.content, deadline)) as connection:
        events = _events(connection, parser, deadline)
        response = next((each for each in events if isinstance(each, h11.Response)), None)
        if not response:
            raise Broken("it hung up")
        named = {name: value.decode("latin-1") for name, value in response.headers}
        chunks = (bytes(each.data) for each in events if isinstance(each, h11.Data))
        kind, challenge = named.get(b"content-type", ""), named.get(b"www-authenticate", "")
        yield Reply(response.status_code, kind, challenge, chunks, connection)


def _sent(host: str, port: int, data: bytes, deadline: Deadline) -> socket.socket:
    seconds, connection = deadline.left(), None
    try:
        connection = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        connection.settimeout(seconds)
        connection.connect((host, port))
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
                connection.settimeout(deadline.left())
                parser.receive_data(connection.recv(_CHUNK_BYTES))
            else:
                yield event
    except h11.ProtocolError:
        raise Broken("it hung up" if parser.trailing_data[1] else "its reply is not HTTP") from None
    except OSError as error:
        raise Broken(error.strerror or error) from None
