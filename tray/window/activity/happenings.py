"""Each event of the history with what has become of it, and the ones that a returning user should see first."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ....core.state import views
from ....core.state.model import Result, SessionInfo, Snapshot, Teammate, events
from ....core.state.model.events import Event
from ....core.state.model.session_trees import SessionTree
from ....core.wording.events import subject_of
from ....core.wording.names import teammate_name
from ...notices import claims

# The states that an event can stand for, the most pressing first.
_PRESSING = (
    "request",
    "question",
    "down",
    "failed",
    "interrupted",
    "conflicts",
    "warning",
    "trouble",
    "new",
    "waiting",
    "working",
    "pushed",
    "idle",
    "off",
)
_STATES: dict[type[Event], str] = {
    events.PermissionAsked: "request",
    events.QuestionAsked: "question",
    events.RecoveryGaveUp: "down",
    events.HealthCheckFailed: "down",
    events.SessionFailed: "failed",
    events.LimitPassed: "trouble",
    events.SessionCarriedOn: "working",
    events.SessionInterrupted: "interrupted",
    events.RiskyAction: "warning",
    events.FilesCollide: "warning",
    events.MemoryHigh: "warning",
    events.ServerExposed: "warning",
    events.BudgetReached: "warning",
    events.TrayKilled: "warning",
    events.EventsDropped: "warning",
    events.CommandRefused: "warning",
    events.SessionRetrying: "trouble",
    events.SessionStalled: "trouble",
    events.SessionLooping: "trouble",
    events.SessionFinished: "idle",
    events.TeammateMessage: "idle",
    events.WorkConflicts: "conflicts",
    events.WorkStopped: "failed",
    events.WorkPushed: "pushed",
    events.WorkMerged: "idle",
}
OF_A_WORKTREE = events.WorkConflicts | events.WorkPushed | events.WorkMerged | events.WorkDiscarded
_TURN_END = events.SessionFinished | events.SessionFailed | events.SessionInterrupted
# These are no news once they are over.
_PASSING = (
    events.Asked | events.SessionRetrying | events.SessionStalled | events.HealthCheckFailed | events.WorkConflicts
)
_SAME_EXIT_SECONDS = 5


class Happening(Struct):
    event: Event
    moment: float
    is_latest: bool = False  # no later event of its kind has outdated it
    is_open: bool = False  # it still waits for the user
    tree: SessionTree | None = None  # its session, if that is live
    is_waiting: bool = False  # a failure after which its session is to be carried on
    unread: Result | None = None  # of a finish
    cause: events.Exit | None = None  # of an interruption
    cut_off: tuple[Event, ...] = ()  # the interruptions that an exit caused
    failure: events.SessionFailed | None = None  # the one that a session was carried on after
    others: tuple[str, ...] = ()  # of a collision, the titles of the other sessions
    task: str = ""  # of the worktree that it is about

    @property
    def state(self) -> str:
        if isinstance(self.event, events.Exit):
            return "down" if self.event.is_a_death else "off"
        if self.cause and self.cause.requested:
            return "off"
        state = "waiting" if self.is_waiting else _STATES.get(type(self.event), "off")
        return "new" if state == "idle" and self.is_open else state

    @property
    def session(self) -> str | None:
        return self.event.session or next((each.session for each in self.cut_off), None)

    @property
    def began(self) -> float | None:
        """When the turn that it ends began, if that is known."""
        seconds = it.seconds if isinstance(it := self.event, events.SessionFinished | events.SessionInterrupted) else 0
        return self.moment - seconds if seconds else None

    @property
    def has_a_report(self) -> bool:
        it = self.event
        is_unasked = isinstance(it, events.Exit) and bool(it.pid) and not (it.requested or it.at_start)
        return is_unasked and (self.state == "down" or bool(self.cut_off))

    @property
    def can_be_retried(self) -> bool:
        return isinstance(self.event, events.SessionFailed) and (self.is_open or self.is_waiting)

    def as_unread(self) -> Result | None:
        """The result that would mark this as unread, if it is a seen finish of its session's latest turn."""
        it, tree = self.event, self.tree
        if not (isinstance(it, events.SessionFinished) and it.session and self.is_latest):
            return None
        if self.unread or (tree and tree.state != "idle"):
            return None
        return Result(
            session=it.session,
            info=tree.info if tree else SessionInfo(title=it.title, directory=it.directory),
            time=self.moment,
            instance_key=it.instance or "",
            teammate=Teammate(it.team, it.name) if it.team and it.name else None,
            prompt=tree.work.prompt if tree else "",
            reply=(tree and tree.work.reply) or it.reply or "",
            seconds=it.seconds or 0.0,
            files_changed=it.files_changed or 0,
            risky=tree.risky if tree else (),
        )


def instance_in(event: Event) -> str:
    """The key of an event's instance, or its PID, which is all that 0.2.0 stored."""
    return event.instance or str(event.pid)


def happenings_of(history: Iterable[Event], state: Snapshot) -> list[Happening]:
    """The history, in its order, with what the later events and the snapshot say of each event."""
    trees = {tree.id: tree for _, tree in views.all_trees(state)}
    found = [Happening(each, each.moment, tree=trees.get(each.session or "")) for each in history]
    _tie_interruptions_to_exits(found)
    titles = {each.event.session or "": each.event.title for each in found if each.event.title}
    titles |= {key: tree.title for key, tree in trees.items()}
    titles |= teammates_by_session(found, state)
    tasks = {each.teammate: each.task for each in state.worktrees}
    for each in reversed(found):
        if isinstance(it := each.event, OF_A_WORKTREE):
            who = Teammate(it.team or "", it.name or "")
            each.task = it.title or tasks.get(who, "")
        elif isinstance(it, events.TeammateSpawned):  # what came before may be a namesake's
            tasks.pop(Teammate(it.team or "", it.name or ""), None)
        elif isinstance(it, events.FilesCollide):
            each.others = tuple(filter(None, (titles.get(key) for key in it.sessions if key != it.session)))
    _tie_failures_to_carrying_on(found)
    for each in {_topic_of(each.event): each for each in found}.values():
        if isinstance(each.event, events.SessionFinished):
            each.unread = views.unread(state, each.event.session or "")
        if isinstance(each.event, events.SessionFailed):
            each.is_waiting = bool(views.carries_on_at(state, each.event.session or ""))
        each.is_latest, each.is_open = True, not each.is_waiting and _is_open(each, state)
    return found


def teammates_by_session(history: Iterable[Happening], state: Snapshot) -> dict[str, str]:
    """The name of each session's teammate. It goes by that, and not by its session's title, such as "ivy@shop"."""
    names = {it.session: subject_of(it) for each in history if (it := each.event).session and it.name}
    return names | {each.session: teammate_name(each.teammate) for each in state.members if each.session}


def most_pressing(happenings: Sequence[Happening], since: float) -> list[Happening]:
    """What still waits, however old, and what else is news since a moment. The most pressing comes first."""

    def is_news(each: Happening) -> bool:
        if each.cause and each.cause.is_a_death:  # which has a row of its own, with this task
            return each.is_open and each.cause not in deaths
        is_lasting = each.state != "off" and not isinstance(each.event, _PASSING)
        return each.is_open or each.is_waiting or (each.moment >= since and is_lasting)

    def urgency(each: Happening) -> tuple[bool, int, float]:
        return not (each.is_open or each.state == "warning"), _PRESSING.index(each.state), -each.moment

    latest = [each for each in happenings if each.is_latest]
    deaths = {each.event for each in latest if isinstance(each.event, events.Exit) and each.is_open}
    return sorted(_with_each_report_once(list(filter(is_news, latest))), key=urgency)


def _with_each_report_once(news: Sequence[Happening]) -> list[Happening]:
    """A teammate's report and the finish of its turn are one piece: the report, unless only the finish still waits."""
    reports = {(it.team, it.name): each for each in news if isinstance(it := each.event, events.TeammateMessage)}
    repeated = set[Event]()
    for finish in (each for each in news if isinstance(each.event, events.SessionFinished)):
        report = reports.get((finish.event.team, finish.event.name))
        if report and report.moment >= (finish.began or finish.moment):
            repeated.add((report if finish.is_open and not report.is_open else finish).event)
    return [each for each in news if each.event not in repeated]


def _tie_interruptions_to_exits(happenings: Iterable[Happening]) -> None:
    exits: dict[str, tuple[Happening, events.Exit]] = {}
    for each in happenings:
        key = instance_in(each.event)
        if isinstance(each.event, events.Exit):
            exits[key] = each, each.event
        elif isinstance(each.event, events.SessionInterrupted) and key in exits:
            ended, cause = exits[key]
            if abs(each.moment - ended.moment) <= _SAME_EXIT_SECONDS:
                each.cause, ended.cut_off = cause, (*ended.cut_off, each.event)


def _tie_failures_to_carrying_on(happenings: Iterable[Happening]) -> None:
    failures: dict[str | None, events.SessionFailed] = {}
    for each in happenings:
        if isinstance(each.event, events.SessionFailed) and not each.event.is_taken_care_of:
            failures[each.event.session] = each.event
        elif isinstance(each.event, events.SessionCarriedOn):
            each.failure = failures.get(each.event.session)


def _topic_of(event: Event) -> object:
    """What an event is the news on. A later one on the same topic outdates it."""
    if isinstance(event, _TURN_END):
        return event.session
    if isinstance(event, events.Asked):
        return event.session, event.request
    if isinstance(event, events.RiskyAction):
        return event.session, event.tool
    if isinstance(event, events.Exit | events.FilesCollide):
        return event
    return type(event), event.session or (event.name and (event.team, event.name)) or instance_in(event)


def _is_open(happening: Happening, state: Snapshot) -> bool:
    tree = happening.tree
    match it := happening.event:
        case events.PermissionAsked() | events.QuestionAsked():
            return bool(tree and any(each.id == it.request for each in tree.requests))
        case events.SessionFinished():
            return bool(happening.unread)
        case events.SessionFailed():
            return bool(tree and tree.state == "failed")
        case events.SessionInterrupted():
            return any(each.id == it.session for each in state.interrupted)
        case events.SessionRetrying():
            return bool(tree and tree.state == "retrying")
        case events.SessionStalled():
            return bool(tree and tree.state == "stalled")
        case events.SessionLooping():
            return bool(tree and tree.loop)
        case events.RiskyAction():
            result = views.unread(state, it.session or "")
            return bool(result and any(each.tool == it.tool for each in result.risky))
        case events.TeammateMessage():
            return any(
                each.unread and (each.teammate.team, each.teammate.name) == (it.team, it.name) for each in state.mail
            )
        case events.WorkConflicts():
            return claims.holds(claims.Conflicts(Teammate(it.team or "", it.name or ""), it.files), state)
        case events.HealthCheckFailed():
            instance = state.instances.get(it.instance or "")
            return bool(instance and not instance.is_responsive)
        case events.Exit():
            return any(each.alarm and each.instance.key == it.instance for each in state.ended)
    return False
