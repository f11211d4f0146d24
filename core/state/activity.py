"""What happened in a stretch of time, as one lane for each session and for each instance that died."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..base.text import folder_name
from .events import moment_of, name_of, subject_of
from .model import Event, EventName, SessionInfo, Snapshot
from .trees import Tree
from .views import all_trees

Span = tuple[float, float]
MarkKind = Literal["finished", "failed", "died"]
_MARKS: dict[EventName, MarkKind] = {
    EventName.SESSION_FINISHED: "finished",
    EventName.SESSION_FAILED: "failed",
    EventName.SESSION_INTERRUPTED: "died",
}
_ASKING = (EventName.PERMISSION_ASKED, EventName.QUESTION_ASKED)
# Between two steps of one turn.
_PAUSE_SECONDS = 2


class Worked(Struct, frozen=True):
    """A root session with its subagents, as OpenCode's database has it."""

    session: str
    info: SessionInfo
    steps: Sequence[Span]


class Activity(Struct, frozen=True):
    start: float
    end: float
    events: Sequence[Event] = ()  # the whole history, the oldest first
    worked: Sequence[Worked] = ()
    trouble: str = ""  # why some of it could not be read


class Lane(Struct, frozen=True):
    about: str  # a session's id, or an instance's PID
    name: str
    title: str
    cost: float = 0.0
    work: Sequence[Span] = ()
    waits: Sequence[Span] = ()
    marks: Sequence[tuple[float, MarkKind]] = ()

    @property
    def earliest(self) -> float:
        return min(start for start, _ in (*self.work, *self.waits, *self.marks))

    @property
    def latest(self) -> float:
        return max([*(end for _, end in (*self.work, *self.waits)), *(moment for moment, _ in self.marks)], default=0)


def lanes_of(activity: Activity, state: Snapshot) -> list[Lane]:
    """The latest first."""
    parts: defaultdict[str, list[Lane]] = defaultdict(list)
    for part in (*_from_the_database(activity), *_from_the_history(activity), *_going_on(state, activity.end)):
        parts[part.about].append(part)
    lanes = (_joined(each, activity.start, activity.end) for each in parts.values())
    return sorted((lane for lane in lanes if lane.latest), key=lambda lane: -lane.latest)


def length_of(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def _from_the_database(activity: Activity) -> Iterator[Lane]:
    for each in activity.worked:
        name, title = folder_name(each.info.directory or "OpenCode"), Tree(each.session, each.info, "idle").title
        yield Lane(each.session, name, title, each.info.cost or 0, each.steps)


def _from_the_history(activity: Activity) -> Iterator[Lane]:
    waiting: defaultdict[str | None, dict[str | None, Event]] = defaultdict(dict)  # by session and request
    with_sessions = {each.pid for each in activity.events if each.event == EventName.SESSION_INTERRUPTED}
    for event in activity.events:
        moment = moment_of(event)
        requests = waiting[event.session]
        for asked in [each for each in requests.values() if _ends_the_wait(event, each)]:
            del requests[asked.request]
            if moment >= activity.start:
                yield replace(_lane_for(asked), waits=[(moment_of(asked), moment)])
        if event.event in (EventName.SESSION_FINISHED, EventName.SESSION_FAILED):
            requests.clear()
        if event.event in _ASKING:
            requests.setdefault(event.request, event)
        elif moment < activity.start:
            continue
        elif event.event in _MARKS:
            work = [(moment - event.seconds, moment)] if event.seconds else []
            yield replace(_lane_for(event), work=work, marks=[(moment, _MARKS[event.event])])
        elif is_a_death(event) and event.pid not in with_sessions:
            yield replace(_lane_for(event), marks=[(moment, "died")])


def is_a_death(event: Event) -> bool:
    return not (event.requested or event.at_start) and (event.reason in ("Crash", "Unknown") or bool(event.forced))


def _ends_the_wait(event: Event, asked: Event) -> bool:
    """A plain terminal does not tell of an answer, nor anything of an abort. A wait with no known end is left out."""
    if event.event == EventName.REQUEST_ANSWERED:
        return event.request == asked.request and event.decision != "refused"
    return event.event == EventName.SESSION_INTERRUPTED


def _lane_for(event: Event) -> Lane:
    if event.session:
        return Lane(event.session, subject_of(event), event.title or "")
    return Lane(str(event.pid), subject_of(event), f"PID {event.pid}" if event.pid else "")


def _going_on(state: Snapshot, now: float) -> Iterator[Lane]:
    for instance, tree in all_trees(state):
        if tree.is_active:
            waits = [(request.first_seen or now, now) for request in tree.requests]
            name = name_of(instance, tree.info.directory)
            yield Lane(tree.id, name, tree.title, work=[(tree.work.began or now, now)], waits=waits)


def _joined(parts: Sequence[Lane], start: float, end: float) -> Lane:
    waits = _merged((span for part in parts for span in part.waits), start, end)
    work = _merged((span for part in parts for span in part.work), start, end)
    return replace(
        parts[-1],
        title=parts[-1].title or parts[0].title,
        cost=sum(part.cost for part in parts),
        work=list(_without(work, waits)),
        waits=waits,
        marks=[mark for part in parts for mark in part.marks],
    )


def _merged(spans: Iterable[Span], start: float, end: float) -> list[Span]:
    merged: list[Span] = []
    for first, last in sorted((max(a, start), min(b, end)) for a, b in spans if b >= start and a <= end):
        if merged and first - merged[-1][1] <= _PAUSE_SECONDS:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged


def _without(spans: Iterable[Span], holes: Sequence[Span]) -> Iterator[Span]:
    for start, end in spans:
        for first, last in (hole for hole in holes if hole[0] < end and hole[1] > start):
            if first > start:
                yield start, first
            if (start := last) >= end:
                break
        else:
            yield start, end
