"""Reading what has been added to OpenCode's log, run by run."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from ...base.files import change_stamp
from ...state import observations as seen
from .. import logfile
from ..lines import LineSplitter
from .log_runs import Run

LOOK_BACK_BYTES = 8 * 1024 * 1024
_RUNS_KEPT = 300


class LogTail:
    """One log file, followed by name, so that rotation and truncation only restart the reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: dict[str, Run] = {}
        self._stamp: tuple[int, int, int] | None = None
        self._offset = 0
        self._splitter = LineSplitter(logfile.MAX_LINE_BYTES)

    def read(self, keep: Collection[str]) -> Iterator[tuple[str, list[seen.SessionChange]]]:
        """Each new line's run and what it says. The runs in `keep` are never forgotten."""
        stamp = change_stamp(self.path)
        if stamp == self._stamp or stamp is None:
            return
        if not self._stamp or stamp[2] != self._stamp[2] or stamp[1] < self._offset:
            self._offset, self._splitter = 0, LineSplitter(logfile.MAX_LINE_BYTES)
        self._stamp = stamp
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            self._offset = file.seek(max(self._offset, stamp[1] - LOOK_BACK_BYTES))
            while self._offset < stamp[1] and (chunk := file.read(logfile.CHUNK_BYTES)):
                self._offset += len(chunk)
                for fields in map(logfile.parse, filter(None, self._splitter.feed(chunk))):
                    if name := fields.get("run"):
                        is_first = name not in self.runs
                        run = self.runs[name] = Run() if is_first else self.runs.pop(name)
                        yield name, run.read(fields, is_first)
                for name in [name for name in self.runs if name not in keep][:-_RUNS_KEPT]:
                    del self.runs[name]
