"""Where a process listens."""

import socket

import psutil

from ..state.model import ProcessId
from .process import handle

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listeners(process: ProcessId) -> dict[int, str]:
    """Port -> URL. On Linux this reads every socket on the machine, so call it rarely."""
    try:
        connections = handle(process).net_connections("tcp")
    except (psutil.Error, OSError):
        return {}
    found = {}
    for connection in connections:
        if connection.status == psutil.CONN_LISTEN:
            host, port = _LOOPBACK_FOR.get(connection.laddr.ip, connection.laddr.ip), connection.laddr.port
            found[port] = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    return found


def accepts_connections(port: int, host: str = "127.0.0.1") -> bool:
    """A tenth of the cost of finding out through HTTP that nothing is there."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.settimeout(0.25)  # Windows would try a closed port for two seconds
        return probe.connect_ex((host, port)) == 0
