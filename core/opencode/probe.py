"""Asking a server whether it is OpenCode, and which one. Only the reply's body counts."""

from msgspec import Struct

from . import http
from .api import Api
from .v1.api import V1
from .v2.api import V2

_ROUTES = {1: "/global/health", 2: "/api/info"}
# What both lines send with a 401. It tells a locked OpenCode from any other locked server.
_CHALLENGE = 'realm="Secure Area"'


class Reading(Struct, frozen=True):
    line: int
    version: str | None = None
    locked: bool = False


def probe(endpoint: http.Endpoint, timeout: float, likely_line: int = 1) -> Reading:
    """Raises ApiError unless OpenCode answers."""
    failure: http.ApiError = http.Unexpected(_ROUTES[1])
    for line in (likely_line, 3 - likely_line):
        try:
            reply = http.request(endpoint, "GET", _ROUTES[line], timeout=timeout)
        except http.Refused as refusal:
            if refusal.status == 401 and (endpoint.owner or _CHALLENGE in refusal.challenge):
                return Reading(line, locked=True)
            failure = refusal
        except http.Unexpected:
            pass
        else:
            is_versioned = isinstance(reply, dict) and isinstance(reply.get("version"), str)
            if is_versioned and (reply.get("healthy") is True if line == 1 else "pid" in reply):
                return Reading(line, reply["version"][:40])
    raise failure


def api_for(endpoint: http.Endpoint, reading: Reading) -> Api | None:
    """None if it is locked, or of a line whose events might mean something else."""
    major = (reading.version or "").partition(".")[0]
    if reading.locked or major not in ("0", str(reading.line)):  # 0.0.0-… are preview builds
        return None
    return V1(endpoint) if reading.line == 1 else V2(endpoint)
