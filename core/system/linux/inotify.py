"""Watching files with inotify. It misses what another machine does on a network disk."""

import contextlib
import os
import select
import sys
from collections.abc import Iterator, Set
from pathlib import Path

from inotify_simple import Event, INotify, flags

from ..interface import FileChanges

assert sys.platform == "linux"

_ITSELF = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF
_FOLDER = _ITSELF | flags.ONLYDIR | flags.MOVED_FROM | flags.MOVED_TO | flags.CREATE | flags.DELETE
_FILE = _ITSELF | flags.MODIFY
_SAME_FILE = flags.MODIFY | flags.ATTRIB


class Inotify(FileChanges):
    def __init__(self) -> None:
        self._inotify = INotify()
        self._poller = select.poll()
        self._poller.register(self._inotify, select.POLLIN)
        self._paths: Set[str] = frozenset()
        self._watches: dict[int, set[str]] = {}  # the names that matter in each; "" for all
        self._is_outdated = self._has_gaps = False

    def watch(self, paths: Set[str]) -> None:
        self._is_outdated |= paths != self._paths
        self._paths = paths

    def may_have_changed(self) -> bool:
        events = list(filter(self._matters, self._inotify.read(timeout=0))) if self._poller.poll(0) else ()
        if events:
            self._is_outdated |= self._has_gaps or any(each.mask & ~_SAME_FILE for each in events)
        if not self._is_outdated:
            return bool(events) or self._has_gaps
        self._renew()
        return True

    def _matters(self, event: Event) -> bool:
        """Whether an event is about one of the paths, and not about another file in a folder above it."""
        return not event.name or not self._watches.get(event.wd, {""}).isdisjoint(("", event.name))

    def _renew(self) -> None:
        """Set all watches again. A watch follows a file and not its name, which may now be another file's."""
        self._is_outdated = self._has_gaps = False
        earlier, self._watches = self._watches, {}
        for watch, name in (pair for path in self._paths for pair in self._add(Path(path))):
            self._watches.setdefault(watch, set()).add(name)
        for watch in earlier.keys() - self._watches:
            with contextlib.suppress(OSError):  # it went with its file
                self._inotify.rm_watch(watch)

    def _add(self, path: Path) -> Iterator[tuple[int, str]]:
        """Watch a path and the nearest folder above it, which tells when the path appears or is replaced."""
        for below in (path, *path.parents):
            if watch := self._add_one(below.parent):
                yield watch, below.name
                break
        if watch := self._add_one(path):
            yield watch, ""
        elif os.path.islink(path):  # noqa: PTH114 (never raises)
            self._has_gaps = True

    def _add_one(self, path: Path) -> int:
        """Add one watch and return its number, or 0 if there is nothing to watch."""
        try:
            return int(self._inotify.add_watch(path, _FOLDER if os.path.isdir(path) else _FILE))  # noqa: PTH112
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except OSError:  # as at the user's limit of watches
            self._has_gaps = True
            return 0
