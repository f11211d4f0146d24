"""HTTP to OpenCode: one kept client, bounded replies, and errors in the user's words."""

import contextlib
import functools
import json
import math
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..base.errors import TrayError
from ..base.text import clip, one_line
from ..state.private import Endpoint
from ..system.process import is_running

if TYPE_CHECKING:
    import httpx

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
        reason = clip(one_line(body[:2000].decode(errors="replace")), 300)
        super().__init__(f"OpenCode refused with HTTP {status}: {reason} Check its configuration and log.")
        self.status, self.challenge = status, challenge


@functools.cache
def _client(secure: bool) -> "httpx.Client":
    import ssl
    import sys

    # httpx imports its own command line, and with it click and rich, whenever they are installed.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    import httpx

    return httpx.Client(
        # Loading the certificates costs 20 ms and 2 MB, which plain HTTP has no use for.
        verify=ssl.create_default_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        trust_env=False,
        # With no cap, a slow server delays no other. No connection is kept, since each gets its request's deadline.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        headers={"Accept-Encoding": "identity"},
    )


class _Deadline:
    """httpx's own timeout is for each read, which a reply that trickles in never meets."""

    def __init__(self, seconds: float) -> None:
        self.moment = time.monotonic() + seconds

    def __call__(self, step: str, details: Mapping[str, Any]) -> None:
        if step.endswith(("connect_tcp.complete", "start_tls.complete")):
            stream = details["return_value"]
            stream.read = functools.partial(self._read, stream.read)

    def _read(self, read: Callable[[int, float], bytes], max_bytes: int, timeout: float) -> bytes:
        import httpx

        if (left := self.moment - time.monotonic()) <= 0:
            raise httpx.ReadTimeout("timed out")
        return read(max_bytes, min(timeout, left))


@contextlib.contextmanager
def _open(
    endpoint: Endpoint, method: str, path: str, deadline: _Deadline, **options: Any
) -> Iterator["httpx.Response"]:
    client = _client(endpoint.url.startswith("https:"))
    import httpx

    if endpoint.owner and not is_running(endpoint.owner):
        raise Unreachable(endpoint.url, "it has ended")
    auth = (endpoint.username, endpoint.password) if endpoint.password else None
    try:
        with client.stream(
            method, endpoint.url + path, auth=auth, extensions={"trace": deadline}, **options
        ) as response:
            if not response.is_success:
                body = next(response.iter_bytes(), b"")
                raise Refused(response.status_code, body, response.headers.get("www-authenticate", ""))
            yield response
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if reason := _certificate_fault(error):
            raise Untrusted(endpoint.url, reason) from None
        raise Unreachable(endpoint.url, error or type(error).__name__) from None


def _certificate_fault(error: BaseException | None) -> str | None:
    import ssl

    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return error.verify_message
        error = error.__cause__ or error.__context__
    return None


def request(
    endpoint: Endpoint,
    method: str,
    path: str,
    query: Mapping[str, str] | None = None,
    body: Any = None,
    timeout: float = 15,
) -> Any:
    """The reply's JSON. OpenCode answers unknown paths with 200 and HTML, which raises Unexpected."""
    content = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"} if content else None
    options = {"params": query, "content": content, "headers": headers, "timeout": timeout}
    with _open(endpoint, method, path, _Deadline(timeout), **options) as response:
        if response.status_code == 204:
            return None
        if "json" not in response.headers.get("content-type", ""):
            raise Unexpected(path)
        data = bytearray()
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                raise Unexpected(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise Unexpected(path) from None


class Stream:
    """An event stream that another thread can end."""

    def __init__(self, response: "httpx.Response") -> None:
        self.chunks = response.iter_bytes()
        self._socket = response.extensions["network_stream"].get_extra_info("socket")

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def stream(endpoint: Endpoint, path: str) -> Iterator[Stream]:
    deadline = _Deadline(_STREAM_SILENCE_SECONDS)
    with _open(endpoint, "GET", path, deadline, timeout=_STREAM_SILENCE_SECONDS) as response:
        deadline.moment = math.inf
        if "event-stream" not in response.headers.get("content-type", ""):
            raise Unexpected(path)
        yield Stream(response)
