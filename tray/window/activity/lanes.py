"""What happened in a stretch of time, as one lane for each session and for each instance that died."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ....core.state.model import Snapshot, events
from ....core.state.model.activity import Activity, Span, merged
from ....core.state.model.events import Event
from ....core.state.model.session_trees import SessionTree
from ....core.state.views import all_trees
from ....core.wording.events import subject_of
from ....core.wording.names import name_of, project_name
from .happenings import Happening, instance_in, teammates_by_session

MarkKind = Literal["finished", "failed", "cut off", "died"]
# Between two steps of one turn.
_PAUSE_SECONDS = 2


class Lane(Struct, frozen=True):
    about: str  # a session's id, or an instance's key
    name: str
    title: str
    cost: float = 0.0
    work: Sequence[Span] = ()
    waits: Sequence[Span] = ()
    marks: Sequence[tuple[float, MarkKind]] = ()
    death: Happening | None = None  # if it is the lane of an instance

    @property
    def earliest(self) -> float:
        return min(start for start, _ in (*self.work, *self.waits, *self.marks))

    @property
    def latest(self) -> float:
        return max([*(end for _, end in (*self.work, *self.waits)), *(moment for moment, _ in self.marks)], default=0)


def lanes_of(activity: Activity, history: Sequence[Happening], state: Snapshot) -> list[Lane]:
    """Build the timeline's lanes, the latest first."""
    parts: defaultdict[str, list[Lane]] = defaultdict(list)
    for part in (
        *_from_the_database(activity),
        *_from_the_history(history, activity.start),
        *_from_active_sessions(state, activity.end),
    ):
        parts[part.about].append(part)
    names, tasks = teammates_by_session(history, state), {each.session: each.task for each in state.members}
    lanes = [_joined(each, activity.start, activity.end) for each in parts.values()]
    lanes = [
        replace(each, name=names[each.about], title=tasks.get(each.about, "")) if each.about in names else each
        for each in lanes
    ]
    return sorted((lane for lane in lanes if lane.latest), key=lambda lane: -lane.latest)


def length_of(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def _from_the_database(activity: Activity) -> Iterator[Lane]:
    for each in activity.worked:
        name, title = project_name(each.info.directory), SessionTree(each.session, each.info, "idle").title
        yield Lane(each.session, name, title, each.info.cost or 0, each.steps)


def _from_the_history(history: Iterable[Happening], start: float) -> Iterator[Lane]:
    waiting: defaultdict[str | None, dict[str, events.Asked]] = defaultdict(dict)  # by session and request
    for happening in history:
        event, moment = happening.event, happening.moment
        requests = waiting[event.session]
        for asked in [each for each in requests.values() if _ends_the_wait(event, each)]:
            del requests[asked.request]
            if moment >= start:
                yield replace(_lane_for(asked), waits=[(asked.moment, moment)])
        if isinstance(event, events.SessionFinished | events.SessionFailed):
            requests.clear()
        if isinstance(event, events.Asked):
            requests.setdefault(event.request, event)
        elif moment < start:
            continue
        elif (kind := _mark_of_a_turn(happening)) or happening.began:
            # OpenCode's database has no end for a step that was cut off.
            work = [(happening.began, moment)] if happening.began else []
            yield replace(_lane_for(event), work=work, marks=[(moment, kind)] if kind else [])
        elif isinstance(event, events.Exit) and event.is_a_death and not happening.cut_off:
            yield replace(_lane_for(event), marks=[(moment, "died")], death=None if event.session else happening)


def _mark_of_a_turn(happening: Happening) -> MarkKind | None:
    """How a turn ended. One that a stop or a restart cut off, as was asked, has no mark."""
    match happening.event, happening.cause:
        case events.SessionFinished(), _:
            return "finished"
        case events.SessionFailed(), _:
            return "failed"
        case events.SessionInterrupted(), cause if not (cause and cause.requested):
            return "died" if cause and cause.is_a_death else "cut off"
    return None


def _ends_the_wait(event: Event, asked: events.Asked) -> bool:
    """Whether an event ends the wait for an answer.

    A plain terminal reports no answer, and nothing reports an abort. A wait with no known end is left out.
    """
    if isinstance(event, events.RequestAnswered):
        return event.request == asked.request and event.decision != "refused"
    return isinstance(event, events.SessionInterrupted)


def _lane_for(event: Event) -> Lane:
    if event.session:
        return Lane(event.session, subject_of(event), event.title or "")
    return Lane(instance_in(event), subject_of(event), "")


def _from_active_sessions(state: Snapshot, now: float) -> Iterator[Lane]:
    for instance, tree in all_trees(state):
        if tree.is_active and instance.health != "stale":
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
    return merged(((max(a, start), min(b, end)) for a, b in spans if b >= start and a <= end), _PAUSE_SECONDS)


def _without(spans: Iterable[Span], holes: Sequence[Span]) -> Iterator[Span]:
    for start, end in spans:
        for first, last in (hole for hole in holes if hole[0] < end and hole[1] > start):
            if first > start:
                yield start, first
            if (start := last) >= end:
                break
        else:
            yield start, end
