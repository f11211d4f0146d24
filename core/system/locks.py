"""A lock on a file, without filelock, whose import would stay in the tray's memory all day."""

import os
from pathlib import Path

from ..base.files import private_dir
from .host import host


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another has it."""
    descriptor = os.open(private_dir(path.parent) / path.name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        host.lock(descriptor)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
