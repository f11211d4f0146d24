"""The words of a row of the history: its task, where it happened, what happened, and when."""

import datetime

from ....core.base.markdown_marks import without_marks
from ....core.base.text import clock, folder_name, joined, megabytes, some_of
from ....core.state.model import events
from ....core.wording.events import headline_of, subject_of, task_of, text_of
from ....core.wording.moments import carries_on_text
from ....core.wording.names import ending_in_full
from ....core.wording.sessions import turn_facts
from ....core.wording.waits import KINDS
from ..quoting import with_quotes
from .happenings import Happening

# A first line that is shorter, such as "Summary", says too little, and the next is added.
_TELLING_LENGTH = 24
_READ_OF_A_REPLY = 1000


def when(moment: float) -> str:
    """A time of day, with the day unless it is today."""
    return f"{_day_of(moment)} {clock(moment)}".strip()


def left_text(moment: float) -> str:
    return " ".join(filter(None, ("You left", _day_of(moment, "on "), "at", clock(moment))))


def _day_of(moment: float, before_a_date: str = "") -> str:
    day = datetime.date.fromtimestamp(moment)
    return {0: "", 1: "yesterday"}.get((datetime.date.today() - day).days, f"{before_a_date}{day:%b} {day.day}")


def title_of(happening: Happening) -> str:
    """Its task, or those that it cut off. With none, it goes by its project or teammate."""
    tasks = filter(None, map(task_of, (happening.event, *happening.cut_off)))
    return happening.task or some_of(list(dict.fromkeys(tasks)), 2) or subject_of(happening.event)


def place_of(happening: Happening) -> str:
    """The project or teammate, unless that already stands in for the task. A finish adds its figures."""
    it, subject = happening.event, subject_of(happening.event)
    facts = turn_facts(it.seconds, it.files_changed) if isinstance(it, events.SessionFinished) else ""
    return joined(subject if subject != title_of(happening) else "", facts)


def news_of(happening: Happening) -> tuple[str, str]:
    """What happened, in a word or two, and what there is to say of it."""
    match it := happening.event:
        case events.SessionFinished():
            return "Finished", _first_line(happening.unread.reply if happening.unread else it.reply or "")
        case events.TeammateMessage():
            return "Reports", _first_line(it.text)
        case events.RiskyAction():
            return "Worth a look", text_of(it)
        case events.FilesCollide():
            others = some_of([f"“{each}”" for each in happening.others]) or "another session"
            return (
                f"Changed the same file{'s' * (len(it.files) > 1)}",
                f"as {others}: {some_of(list(map(folder_name, it.files)))}",
            )
        case events.WorkConflicts():
            return f"Conflicts with {it.conflicts_with}", f"in {some_of(it.files, 5)}"
        case events.WorkMerged():
            return "Merged", it.text
        case events.WorkPushed():
            return "Pushed", it.text[:1].lower() + it.text[1:]
        case events.WorkDiscarded():
            return "Discarded", it.text
        case events.SessionFailed() if it.cause and it.cause != "other":
            until = f"until {when(it.resets_at)}" if it.resets_at and it.cause == "limit" else ""
            goes_on = carries_on_text(it.carries_on_at) if it.carries_on_at and happening.is_waiting else ""
            return f"{KINDS[it.cause]} {until}".strip(), joined(goes_on, it.text)
        case events.SessionCarriedOn() if failed := happening.failure:
            what = "an outage" if failed.cause == "outage" else "a usage limit"
            return "Carried on", f"after {what} at {when(failed.moment)}"
        case events.SessionInterrupted():
            return "Cut off", _why_cut_off(happening.cause)
        case events.Exit() if it.is_a_death and not (it.unwatched or it.failure):
            memory = f"last used {megabytes(it.rss_bytes)}" if it.rss_bytes else ""
            return _as_a_heading(ending_in_full(it.ending)), joined(memory, f"PID {it.pid}" if it.pid else "")
    after_the_names = headline_of(it).removeprefix(joined(task_of(it), subject_of(it)))
    is_the_agents = isinstance(it, events.RequestEvent | events.SessionLooping)
    return _as_a_heading(after_the_names.lstrip(" ·")), text_of(it) if is_the_agents else with_quotes(text_of(it))


def searched_text(happening: Happening) -> str:
    it = happening.event
    reply = it.reply if isinstance(it, events.SessionFinished) else None
    news = ("finished",) if isinstance(it, events.SessionFinished) else news_of(happening)  # which is slow for a reply
    names = type(it).__name__, it.directory, it.session, str(it.pid or "")
    return joined(title_of(happening), subject_of(it), *news, it.text, reply, *names).casefold()


def _as_a_heading(verb: str) -> str:
    verb = verb.removeprefix("was ").removeprefix("is ")
    return verb[:1].upper() + verb[1:]


def _why_cut_off(cause: events.Exit | None) -> str:
    if not cause:
        return ""
    if cause.unwatched:
        return "OpenCode ended while the tray was not running."
    return (
        "OpenCode was stopped or restarted, as asked."
        if cause.requested
        else f"OpenCode {ending_in_full(cause.ending)}."
    )


def _first_line(markdown: str) -> str:
    lines = [line for line in map(str.strip, without_marks(markdown[:_READ_OF_A_REPLY]).splitlines()) if line]
    return " ".join(lines[: 2 if lines and len(lines[0]) < _TELLING_LENGTH else 1])
