"""Taking passwords and keys out of events, before anything can store them, show them or pass them on."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict, replace

from ..base.redact import redact, secrets_in
from ..base.text import clip
from .model import Event
from .private import Private

# Scripts look things up by these, and a folder may be named like a key. Any other text is masked, a new field too.
_IDENTIFIERS = {"time", "event", "kind", "directory", "reason", "signal", "session", "request", "team", "name"}
_MAX_TEXT = 4000
# A shorter value of a variable, such as "true", would blank out ordinary words.
_SHORTEST_SECRET = 8


def secrets_of(private: Private | None) -> list[str]:
    known = [*private.passwords, *secrets_in(private.environment)] if private else []
    return [each for each in known if len(each) >= _SHORTEST_SECRET]


def masked(events: Iterable[Event], private: Private | None) -> list[Event]:
    secrets = secrets_of(private)
    return [_masked(event, secrets) for event in events]


def _masked(event: Event, secrets: Sequence[str]) -> Event:
    texts = {
        name: value for name, value in asdict(event).items() if isinstance(value, str) and name not in _IDENTIFIERS
    }
    # Cut last, so that no secret is cut in half and missed.
    return replace(
        event, **{name: clip(redact(text[: 2 * _MAX_TEXT], secrets), _MAX_TEXT) for name, text in texts.items()}
    )
