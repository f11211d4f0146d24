"""The parts of 1.x's messages, which its events, its API and its database give in one shape."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ...state import observations as seen
from ..tool_calls import call_of, hash_of


class Part(Struct):
    type: str = ""
    sessionID: str = ""
    messageID: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    auto: bool = False  # of a compaction
    time: dict[str, Any] | None = None  # the user's own text has none
    files: tuple[str, ...] = ()
    callID: str = ""
    tool: str = ""
    state: dict[str, Any] = {}

    def progress(self, session: str, message: str, is_live: bool = False) -> Iterator[seen.Progress]:
        """In a stream, a call that has ended comes again when its output is pruned, and must not count twice."""
        if self.type == "text" and self.text.strip() and not (self.synthetic or self.ignored):
            if self.time is None:
                yield seen.Prompted(session, self.text)
            elif "end" in self.time:
                yield seen.Said(session, message, self.text)
        elif self.type == "compaction" and not self.auto:
            yield seen.Compacting(session)
        elif self.type == "patch":
            yield seen.FilesChanged(session, self.files)
        elif self.type == "tool":
            status = self.state.get("status")
            has_ended = status in ("completed", "error")
            if not (is_live and has_ended):
                arguments = None if status == "pending" else self.state.get("input")
                yield seen.CallBegan(session, call_of(self.callID, self.tool, arguments))
            if has_ended:
                result = self.state.get("output") or self.state.get("error")
                # A shell command that is aborted has "completed", with no exit code.
                metadata = self.state.get("metadata")
                was_cut_off = isinstance(metadata, dict) and metadata.get("exit", 0) is None
                yield seen.CallEnded(session, self.callID, hash_of(result), has_failed=status == "error" or was_cut_off)
