"""HTTP to OpenCode: bounded replies, and errors in the user's words."""

import base64
import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit

from ..base.errors import TrayError
from ..base.redact import excerpt
from ..base.text import one_line
from ..state.model.internals import Endpoint
from ..system.process import is_running

if TYPE_CHECKING:
    from .connection import Connection

MAX_REPLY_BYTES = 32 * 1024 * 1024
# The slowest heartbeat seen is 30 s.
_STREAM_SILENCE_SECONDS = 45


class ApiError(TrayError):
    pass


class Unreachable(ApiError):
    def __init__(self, url: str, reason: object) -> None:
        super().__init__(f"OpenCode at {url} did not answer ({reason}). Try again, or restart it.")


class Untrusted(ApiError):
    def __init__(self, url: str, reason: str) -> None:
        super().__init__(
            f"The certificate of {url} is not trusted ({reason}). "
            "Add it to this system's certificates, or start the tray with SSL_CERT_FILE naming it."
        )


class Unexpected(ApiError):
    def __init__(self, path: str) -> None:
        super().__init__(f"OpenCode's reply to {path} is not in a form that we know. Upgrade opencode-tray.")


class Refused(ApiError):
    def __init__(self, status: int, body: bytes, challenge: str = "") -> None:
        reason = one_line(excerpt(body.decode(errors="replace"), 300))
        super().__init__(f"OpenCode refused with HTTP {status}: {reason} Check its configuration and log.")
        self.status, self.challenge = status, challenge


def request(
    endpoint: Endpoint,
    method: str,
    path: str,
    query: Mapping[str, str] | None = None,
    body: Any = None,
    timeout: float = 15,
) -> Any:
    """Send a request and return the reply's JSON. OpenCode answers an unknown path with HTML, which is Unexpected."""
    deadline = time.monotonic() + timeout

    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise Unreachable(endpoint.url, "timed out")
        return left

    content = b"" if body is None else json.dumps(body).encode()
    target = quote(path, "/%:@", errors="replace") + (f"?{urlencode(query, errors='replace')}" if query else "")
    with _open(endpoint, method, target, content, timeout, time_left) as (connection, content_type):
        if content_type is None:
            return None
        if "json" not in content_type:
            raise Unexpected(path)
        data = bytearray()
        for chunk in connection.chunks():
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                raise Unexpected(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise Unexpected(path) from None


@contextlib.contextmanager
def stream(endpoint: Endpoint, path: str, before_a_read: Callable[[], None] = lambda: None) -> Iterator["Connection"]:
    """Open an event stream. `before_a_read` is called whenever all that had arrived has been taken."""
    is_open = False

    def read_timeout() -> float:
        if is_open:
            before_a_read()
        return _STREAM_SILENCE_SECONDS

    with _open(endpoint, "GET", path, b"", _STREAM_SILENCE_SECONDS, read_timeout) as (connection, content_type):
        if not (is_open := "event-stream" in (content_type or "")):
            raise Unexpected(path)
        yield connection


@contextlib.contextmanager
def _open(
    endpoint: Endpoint, method: str, target: str, content: bytes, timeout: float, time_for_a_read: Callable[[], float]
) -> Iterator[tuple["Connection", str | None]]:
    """Send a request. Yields its connection, and the type of the reply's content, or None if it has none."""
    from .connection import Broken, Connection  # late: a tray with no server to follow does without it

    if endpoint.owner and not is_running(endpoint.owner):  # or its password could go to whoever has the port now
        raise Unreachable(endpoint.url, "it has ended")
    address = urlsplit(endpoint.url)
    headers = {"Accept": "*/*", "Accept-Encoding": "identity"}
    if content:
        headers["Content-Type"] = "application/json"
    if endpoint.password:
        secret = f"{endpoint.username}:{endpoint.password}".encode(errors="replace")
        headers["Authorization"] = f"Basic {base64.b64encode(secret).decode()}"
    try:
        with contextlib.closing(Connection(address, timeout, time_for_a_read)) as connection:
            status, told = connection.ask(method, quote(address.path, "/%") + target, headers, content)
            if not 200 <= status < 300:
                raise Refused(status, next(connection.chunks(), b""), told.get("www-authenticate", ""))
            yield connection, None if status == 204 else told.get("content-type", "")
    except Broken as broken:
        cause = broken.__cause__
        if message := getattr(cause, "verify_message", None):
            raise Untrusted(endpoint.url, message) from None
        raise Unreachable(endpoint.url, getattr(cause, "strerror", None) or cause) from None
