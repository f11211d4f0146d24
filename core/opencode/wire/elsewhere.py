"""Any other address, as in `opencode.urls`, through httpx."""

import contextlib
import functools
import ssl
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .exchange import BadCertificate, Broken, Deadline, Reply, Request

# httpx imports its own command line, and with it click and rich, whenever they are installed.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
import httpx  # noqa: E402


@functools.cache
def _client(secure: bool) -> httpx.Client:
    return httpx.Client(
        # Loading the certificates costs 20 ms and 2 MB, which plain HTTP has no use for.
        verify=ssl.create_default_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        trust_env=False,
        # With no cap, a slow server delays no other. No connection is kept, since each gets its request's deadline.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
    )


@contextlib.contextmanager
def exchange(url: str, request: Request, deadline: Deadline) -> Iterator[Reply]:
    try:
        with _client(url.startswith("https:")).stream(
            request.method,
            url + request.target,
            content=request.content or None,
            headers=request.headers,
            timeout=deadline.left(),
            extensions={"trace": functools.partial(_hold_reads_to, deadline)},
        ) as response:
            kind, challenge = (response.headers.get(name, "") for name in ("content-type", "www-authenticate"))
            connection = response.extensions["network_stream"].get_extra_info("socket")
            yield Reply(response.status_code, kind, challenge, response.iter_bytes(), connection)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _certificate_fault(error) or Broken(str(error) or type(error).__name__) from None


def _hold_reads_to(deadline: Deadline, step: str, details: Mapping[str, Any]) -> None:
    if step.endswith(("connect_tcp.complete", "start_tls.complete")):
        stream = details["return_value"]
        read: Callable[[int, float], bytes] = stream.read
        stream.read = lambda max_bytes, timeout=None: read(max_bytes, deadline.left())


def _certificate_fault(error: BaseException | None) -> BadCertificate | None:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return BadCertificate(error.verify_message)
        error = error.__cause__ or error.__context__
    return None
