"""Taking passwords and keys out of events and of sessions' work, before anything can store, show or pass them on."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..base.redact import redact, secrets_in
from ..base.text import clip
from . import observations as seen
from .model import Event
from .private import Private
from .work import MAX_TEXT, Todos

# Scripts look things up by these, and a folder may be named like a key. Any other text is masked, a new field too.
_IDENTIFIERS = {"time", "event", "kind", "directory", "reason", "signal", "session", "request", "team", "name"}
_MASKED_FIELDS = [name for name in Event.__struct_fields__ if name not in _IDENTIFIERS]
_MAX_EVENT_TEXT = 4000
_MAX_SUBJECT = 200
# A shorter value of a variable, such as "true", would blank out ordinary words.
_SHORTEST_SECRET = 8


def secrets_of(private: Private | None) -> list[str]:
    known = [*private.passwords, *secrets_in(private.environment)] if private else []
    return [each for each in known if len(each) >= _SHORTEST_SECRET]


def masked(events: Iterable[Event], private: Private | None) -> list[Event]:
    secrets = secrets_of(private)
    return [_masked(event, secrets) for event in events]


def _masked(event: Event, secrets: Sequence[str]) -> Event:
    texts = ((name, text) for name in _MASKED_FIELDS if (text := getattr(event, name)) and isinstance(text, str))
    return replace(event, **{name: kept_of(text, secrets, _MAX_EVENT_TEXT) for name, text in texts})


def masked_progress(report: seen.SessionsChanged, private: Private | None) -> seen.SessionsChanged:
    """What we keep of a session's work is shown, stored and notified without an event."""
    if not any(isinstance(change, seen.Progress) for change in report.changes):
        return report
    secrets = secrets_of(private)
    return replace(report, changes=tuple(_masked_change(change, secrets) for change in report.changes))


def _masked_change(change: seen.SessionChange, secrets: Sequence[str]) -> seen.SessionChange:
    def todos(listed: Todos | None) -> Todos | None:
        return listed and replace(listed, current=kept_of(listed.current, secrets, _MAX_SUBJECT))

    match change:
        case seen.Prompted() | seen.Said():
            return replace(change, text=kept_of(change.text.strip(), secrets, MAX_TEXT))
        case seen.CallBegan(call=call):
            subject = kept_of(call.subject, secrets, _MAX_SUBJECT)
            return replace(change, call=replace(call, subject=subject, todos=todos(call.todos)))
        case seen.TodosSet():
            return replace(change, todos=todos(change.todos))
    return change


def kept_of(text: str, secrets: Sequence[str], limit: int) -> str:
    """Cut last, so that no secret is cut in half and missed. A lone surrogate could not be stored."""
    start = text[: limit + _MAX_EVENT_TEXT].encode(errors="replace").decode()
    return clip(redact(start, secrets), limit)
