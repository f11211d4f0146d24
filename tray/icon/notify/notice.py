"""What a notification says and offers for an event."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ....core.base.text import clip, one_line
from ....core.service import commands
from ....core.state import views
from ....core.state.events import subject_of, verb_of
from ....core.state.model import Event, EventName, Instance, Snapshot
from ..menu import clicks, requests
from ..menu.clicks import Action
from ..menu.rows import Row, item, short
from .switches import is_wanted

Urgency = Literal["low", "normal", "critical"]
_URGENCIES = ("low", "normal", "critical")
# Windows's limits, which suit the others too.
TITLE_LIMIT, BODY_LIMIT = 63, 255
_BUTTONS = 3  # all that GNOME shows
_LOW_KEY = (EventName.STARTED, EventName.RESTARTED, EventName.HEALTH_RECOVERED, EventName.TEAMMATE_SPAWNED)


class Notice(Struct, frozen=True):
    title: str
    body: str
    urgency: Urgency = "normal"
    buttons: tuple[Row, ...] = ()
    on_click: Action | None = None
    # What it is about, if it is to be withdrawn once that is over. See `open_topics`.
    topic: str | None = None


def plain(title: str, body: str, urgency: Urgency = "normal") -> Notice:
    return Notice(clip(one_line(title), TITLE_LIMIT), clip(one_line(body[:2000]), BODY_LIMIT), urgency)


def _silence_of(instance: Instance) -> str:
    return f"silent {instance.key}"


def open_topics(state: Snapshot) -> set[str]:
    """The requests that wait, and the servers that do not answer."""
    silent = {_silence_of(each) for each in state.instances.values() if each.health == "unresponsive"}
    return silent | {request.id for _, _, request in views.open_requests(state)}


def notice_for(event: Event, state: Snapshot) -> Notice | None:
    if event.requested or not is_wanted(event.event, state.settings.notifications):
        return None
    words = plain(f"{short(subject_of(event), 36)} {verb_of(event)}", event.text)
    live = next((each for each in state.instances.values() if (each.pid or each.url) == (event.pid or event.url)), None)
    if event.request:
        return _for_request(words, event.request, state)
    if event.reason or event.event == EventName.RECOVERY_GAVE_UP:
        return _for_exit(words, event, state)
    if event.event == EventName.HEALTH_CHECK_FAILED and live:
        # A button cannot ask first, so a busy one is left to the menu.
        restart = (
            ()
            if views.obstacle_to_restart(live) or views.busy_count(live)
            else (item("Restart", commands.Restart(live.key)),)
        )
        return Notice(words.title, words.body, "critical", restart, topic=_silence_of(live))
    go = commands.Focus(live.key, event.session) if live and event.session else None
    return Notice(words.title, words.body, "low" if event.event in _LOW_KEY else "normal", on_click=go)


def _for_exit(words: Notice, event: Event, state: Snapshot) -> Notice:
    ended = next((each for each in reversed(state.ended) if each.instance.pid == event.pid), None)
    if not ended or not (ended.alarm or views.interrupted_by(state, ended)):
        return Notice(words.title, words.body, "critical" if event.event == EventName.RECOVERY_GAVE_UP else "low")
    buttons = [item("Details", clicks.ShowReport(event.pid or 0))] if ended.deserves_a_report else []
    details = buttons[0].action if buttons else None
    if not views.obstacle_to_restart(ended.instance):
        resume = bool(views.interrupted_by(state, ended))
        buttons.append(
            item("Restart and resume" if resume else "Restart", commands.Restart(ended.instance.key, resume))
        )
    return Notice(words.title, words.body, "critical" if ended.alarm == "down" else "normal", tuple(buttons), details)


def _for_request(words: Notice, request_id: str, state: Snapshot) -> Notice | None:
    if found := views.find_request(state, request_id):
        instance, tree, request = found
        buttons = requests.choices(request)
        if request.questions and len(buttons) > _BUTTONS:
            # Never only some of the options.
            buttons = buttons[:-1] if len(buttons) == _BUTTONS + 1 else [item("Answer…", clicks.Review(request.id))]
        lines = [plain("", requests.wording(request)).body]
        for number, button in enumerate(buttons):
            if button.action == commands.Decide(request.id, "always"):
                buttons[number] = Row(button.key, "Always allow", button.action)
                lines.append(f"Always allow covers: {requests.wider_pattern(request)}")
        go = commands.Focus(instance.key, tree.id)
        return Notice(words.title, "\n".join(lines), "normal", tuple(buttons[:_BUTTONS]), go, request.id)
    return None


def merged(notices: Sequence[Notice]) -> Notice:
    if len(notices) == 1:
        return notices[0]
    urgent = [each for each in notices if each.urgency == "critical"]
    titles = [each.title for each in (*urgent, *(each for each in notices if each.urgency != "critical"))]
    lines = titles if len(titles) <= 4 else [*titles[:3], f"and {len(titles) - 3} more: see Recent events"]
    urgency = max((each.urgency for each in notices), key=_URGENCIES.index)
    return Notice(f"{len(notices)} more OpenCode events", clip("\n".join(lines), BODY_LIMIT), urgency)
