"""One HTTP request on a connection of its own, with a time limit for each read.

It uses h11, on which httpx is built. That has no cookies, redirects or proxies, none of which may touch a request with
a password. And it loads TLS only for an https address, which keeps 5 MB out of the tray.
"""

import contextlib
import socket
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import SplitResult

import h11

_READ_BYTES = 64 * 1024


class Broken(Exception):
    """The connection could not be made, or did not last. Its cause says why."""


@contextlib.contextmanager
def _as_broken() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, h11.ProtocolError) as error:
        raise Broken from error


class Connection:
    def __init__(self, address: SplitResult, timeout: float, time_for_a_read: Callable[[], float]) -> None:
        """Connect. `time_for_a_read` is asked before each read, so that a reply that trickles in can time out too."""
        self._http, self._time_for_a_read = h11.Connection(h11.CLIENT), time_for_a_read
        with _as_broken():
            name, port = (address.hostname or "").encode("idna").decode(), address.port
            is_secure = address.scheme == "https"
            self._host = (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")
            self._socket = socket.create_connection((name, port or (443 if is_secure else 80)), timeout)
            if is_secure:
                from ..base.certificates import tls_context

                with self._socket as plain:
                    self._socket = tls_context().wrap_socket(plain, server_hostname=name)

    def ask(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> tuple[int, dict[str, str]]:
        """Send the request, and return the reply's status and headers. Their names are in lower case."""
        length = {} if method == "GET" else {"Content-Length": str(len(body))}
        with _as_broken():
            head = h11.Request(
                method=method, target=target, headers=[*{"Host": self._host, **length, **headers}.items()]
            )
            request = b"".join(self._http.send(each) or b"" for each in (head, h11.Data(body), h11.EndOfMessage()))
        with contextlib.suppress(OSError):  # it may have answered before it read all, and the read will tell
            self._socket.sendall(request)
        while not isinstance(reply := self._next_event(), h11.Response):
            pass
        told: dict[str, str] = {}
        for name, value in ((name.decode(), value.decode("latin-1")) for name, value in reply.headers):
            told[name] = f"{told[name]}, {value}" if name in told else value
        return reply.status_code, told

    def chunks(self) -> Iterator[bytes]:
        """The reply's body, as it comes."""
        while isinstance(event := self._next_event(), h11.Data):
            yield bytes(event.data)

    def interrupt(self) -> None:
        """End a read that another thread waits in."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _next_event(self) -> object:
        while True:
            with _as_broken():
                if (event := self._http.next_event()) is not h11.NEED_DATA:
                    return event
            timeout = self._time_for_a_read()
            with _as_broken():
                self._socket.settimeout(timeout)
                if not (data := self._socket.recv(_READ_BYTES)) and self._http.their_state is h11.SEND_RESPONSE:
                    raise ConnectionError("it closed the connection")
                self._http.receive_data(data)
