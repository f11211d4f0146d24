"""2.x's messages, and the progress that they and its events tell of. 1.x's second engine has the same."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ...state import observations as seen
from ..tokens import Tokens
from ..tool_calls import call_of, hash_of


class Error(Struct):
    message: str = ""


class _ToolState(Struct):
    status: str = ""
    input: Any = None
    content: Any = None
    error: Error | None = None


class _Content(Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    text: str = ""
    state: _ToolState | None = None


class _Snapshot(Struct):
    files: tuple[str, ...] = ()


class _Model(Struct):
    providerID: str = ""
    id: str = ""


class Message(Struct):
    id: str
    type: str = ""
    time: dict[str, float] = {}
    text: str = ""
    content: list[_Content] = []
    snapshot: _Snapshot | None = None
    model: _Model | None = None
    tokens: Tokens | None = None
    outcome: str | None = None  # of the marker that ends a turn
    finish: str | None = None
    error: Error | None = None

    @property
    def created(self) -> float:
        return self.time.get("created", 0) / 1000

    def progress(self, session: str) -> Iterator[seen.Progress]:
        if self.type == "user":
            yield seen.Prompted(session, self.text)
        for item in self.content:
            if item.type == "text" and item.text.strip():
                yield seen.Said(session, self.id, item.text)
            elif state := item.state:
                yield seen.CallBegan(session, call_of(item.id, item.name, state.input))
                if state.status in ("completed", "error"):
                    yield _ended(session, item.id, state.content, state.error)
        if self.snapshot and self.snapshot.files:
            yield seen.FilesChanged(session, self.snapshot.files)


def _ended(session: str, call: str, content: Any, error: Error | None) -> seen.CallEnded:
    return seen.CallEnded(session, call, hash_of(error.message if error else content), has_failed=bool(error))


class _Text(Struct):
    text: str = ""


class _Item(Struct):
    type: str = ""
    payload: _Text | None = None


class _Step(Struct):
    sessionID: str = ""
    assistantMessageID: str = ""
    text: str = ""
    input: Any = None
    content: Any = None
    error: Error | None = None
    files: tuple[str, ...] = ()
    id: str = ""
    name: str = ""
    item: _Item | None = None
    # What 1.x has for the three above.
    callID: str = ""
    tool: str = ""
    prompt: _Text | None = None


_step = msgspec.json.Decoder(_Step).decode
_PROMPTS = ("inbox.enqueued", "prompted")
_STARTS, _ENDS = ("tool.input.started", "tool.called"), ("tool.success", "tool.failed")
_TELLING = frozenset((*_PROMPTS, *_STARTS, *_ENDS, "text.ended", "step.ended"))


def progress_in(kind: str, raw: msgspec.Raw) -> Sequence[seen.Progress]:
    """`kind` is the event's type without its prefix."""
    if kind not in _TELLING:
        return ()
    step = _step(raw)
    session, call = step.sessionID, step.callID or step.id
    if kind in _PROMPTS and step.item and step.item.type == "compaction":
        return [seen.Compacting(session)]
    if kind in _PROMPTS:
        prompt = step.item.payload if step.item and step.item.type == "user" else step.prompt
        return [seen.Prompted(session, prompt.text)] if prompt else ()
    if kind in _STARTS:
        return [seen.CallBegan(session, call_of(call, step.tool or step.name, step.input))]
    if kind in _ENDS:
        return [_ended(session, call, step.content, step.error)]
    if kind == "text.ended":
        return [seen.Said(session, step.assistantMessageID, step.text)] if step.text.strip() else ()
    return [seen.FilesChanged(session, step.files)] if step.files else ()
