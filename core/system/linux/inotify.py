"""Being told of changes to files. It tells nothing of what another machine does on a network disk."""

import ctypes
import errno
import os
import select
import struct
import sys
from collections.abc import Iterator, Set
from pathlib import Path

from ..file_changes import FileChanges

assert sys.platform == "linux"

# <sys/inotify.h>
_MODIFY, _ATTRIB, _ONLY_A_FOLDER = 0x2, 0x4, 0x1000000
_ENTRIES = 0x40 | 0x80 | 0x100 | 0x200  # moved from, moved to, created, deleted
_ITSELF = _ATTRIB | 0x400 | 0x800  # deleted, moved
_EVENT = struct.Struct("iIII")  # watch, what happened, cookie, length of the name


class Inotify(FileChanges):
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "inotify_init1 failed")
        self._poller = select.poll()
        self._poller.register(self._descriptor, select.POLLIN)
        self._paths: Set[str] = frozenset()
        self._watches: set[int] = set()
        self._is_outdated = self._has_gaps = False

    def watch(self, paths: Set[str]) -> None:
        self._is_outdated |= paths != self._paths
        self._paths = paths

    def may_have_happened(self) -> bool:
        has_events = bool(self._poller.poll(0))
        if has_events:
            self._is_outdated |= any(what != _MODIFY for what in self._drain())
        if not self._is_outdated:
            return has_events or self._has_gaps
        self._renew()
        return True

    def _drain(self) -> list[int]:
        events = []
        while self._poller.poll(0):
            data, offset = os.read(self._descriptor, 64 * 1024), 0
            while offset < len(data):
                _, what, _, length = _EVENT.unpack_from(data, offset)
                events.append(what)
                offset += _EVENT.size + length
        return events

    def _renew(self) -> None:
        """A watch is on a file, not on its name, and the name may now be another's."""
        self._is_outdated = self._has_gaps = False
        earlier, self._watches = self._watches, {watch for path in self._paths for watch in self._add(Path(path))}
        for watch in earlier - self._watches:
            self._libc.inotify_rm_watch(self._descriptor, watch)

    def _add(self, path: Path) -> Iterator[int]:
        """With the nearest folder above it, which tells when it appears or is replaced."""
        yield next(filter(None, map(self._add_one, path.parents)), 0)
        if watch := self._add_one(path):
            yield watch
        elif os.path.islink(path):  # noqa: PTH114 (never raises)
            self._has_gaps = True

    def _add_one(self, path: Path) -> int:
        for mask in (_ENTRIES | _ITSELF | _ONLY_A_FOLDER, _MODIFY | _ITSELF):
            if (watch := self._libc.inotify_add_watch(self._descriptor, bytes(path), mask)) > 0:
                return int(watch)
            if ctypes.get_errno() != errno.ENOTDIR:
                break
        self._has_gaps |= ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR)  # as at the user's limit of watches
        return 0
