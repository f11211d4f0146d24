"""An event as a line of the history."""

from ...core.base.text import joined
from ...core.state.events import subject_of, verb_of
from ...core.state.model import Event

_DECISIONS = {
    "once": "Allowed once",
    "always": "Always allowed",
    "approve": "Approved",
    "reject": "Rejected",
    "answer": "Answered",
}


def headline_of(event: Event) -> str:
    return f"{subject_of(event)} {verb_of(event)}"


def detail_of(event: Event) -> str:
    title = event.title if event.title and event.title not in event.text else ""
    return joined(_DECISIONS.get(event.decision or ""), event.text, title, event.reply)
