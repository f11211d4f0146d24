"""The events: what has happened, as the history, the hook and the notifications get it.

A class's name and fields are its public JSON, whose contract is docs/reference/events.md.
core/wording/events.py has its words.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import ClassVar, Literal, TypedDict

from msgspec import Struct

from ...base.settings import Notifications
from .endings import Ending, Reason
from .instances import Instance, Teammate
from .session_trees import SessionTree
from .work import Cause


class EventSpec(Struct, frozen=True):
    """How an event is notified and shown."""

    switch: Callable[[Notifications], bool]  # whether the user's settings want a notification
    level: Literal["down", "attention", "healthy", "off"]  # its colour in the history
    brief: bool  # its notification goes away by itself


_HISTORY_ONLY = EventSpec(lambda _: False, "off", brief=False)


class BaseEvent(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True, tag_field="event"):
    """The base of every event: when it happened, and to what."""

    spec: ClassVar[EventSpec]
    time: str
    pid: int | None
    kind: str
    directory: str | None
    instance: str | None = None  # its key
    machine: str | None = None  # if it is another; `pid` is then one of that machine's
    url: str | None = None
    service: bool = False
    team: str | None = None
    name: str | None = None
    session: str | None = None
    title: str | None = None
    text: str = ""  # someone else's words, or the sentence as the history has it. If empty, ours are made.

    @property
    def moment(self) -> float:
        return datetime.fromisoformat(self.time).timestamp()


class OpenCodeStarted(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.started, "off", brief=True)
    existing: bool = False  # it ran before we watched


class Exit(BaseEvent, frozen=True):
    """The end of a process."""

    reason: Reason
    exit_code: int | None = None
    signal: str | None = None
    forced: bool | None = None
    oom: bool = False
    ambiguous: bool = False
    requested: bool = False
    at_start: bool = False
    unwatched: bool = False
    rss_bytes: int | None = None
    interrupted: int = 0  # how many sessions
    projects: tuple[str, ...] = ()  # the folders that the service served
    failure: str = ""  # why a script's turn failed, if that made it exit

    @property
    def ending(self) -> Ending:
        return Ending(self.reason, self.exit_code, self.signal, self.forced, self.oom, self.ambiguous)

    @property
    def is_a_death(self) -> bool:
        return not (self.requested or self.at_start) and (self.reason in ("Crash", "Unknown") or bool(self.forced))


class OpenCodeStopped(Exit, frozen=True):
    spec = EventSpec(lambda on: on.stopped, "off", brief=False)


class OpenCodeCrashed(Exit, frozen=True):
    spec = EventSpec(lambda on: on.crashed, "off", brief=False)


class OpenCodeKilled(Exit, frozen=True):
    spec = EventSpec(lambda on: on.killed, "off", brief=False)


class TeammateEnded(Exit, frozen=True):
    spec = EventSpec(lambda on: on.teammate_ended, "off", brief=False)


class OpenCodeRestarted(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.restarted, "off", brief=True)


class RecoveryGaveUp(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.gave_up, "down", brief=False)
    tries: int = 0  # to carry on these sessions, if it is not about restarts
    sessions: tuple[str, ...] = ()


class HealthCheckFailed(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.unresponsive, "down", brief=False)


class HealthRecovered(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.recovered, "off", brief=True)


class MemoryHigh(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.memory, "attention", brief=False)
    rss_bytes: int
    limit_bytes: int = 0


class ServerExposed(BaseEvent, frozen=True):
    spec = EventSpec(lambda _: True, "attention", brief=False)


class MachineLost(BaseEvent, frozen=True):
    """The link to another machine, not its agents."""

    spec = EventSpec(lambda on: on.unresponsive, "attention", brief=False)


class MachineBack(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY


class RequestEvent(BaseEvent, frozen=True):
    """The base of the events about a permission request or a question."""

    request: str


class PermissionAsked(RequestEvent, frozen=True):
    spec = EventSpec(lambda on: on.permission, "attention", brief=False)


class QuestionAsked(RequestEvent, frozen=True):
    spec = EventSpec(lambda on: on.question, "attention", brief=False)


class RequestAnswered(RequestEvent, frozen=True):
    spec = _HISTORY_ONLY
    decision: str
    source: str | None = None


class SessionFinished(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.finished, "healthy", brief=False)
    reply: str | None = None
    seconds: float | None = None
    files_changed: int | None = None


class SessionFailed(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.failed, "attention", brief=False)
    cause: Cause | None = None  # None in the history of 0.2.0
    resets_at: float | None = None
    carries_on_at: float | None = None
    tries: int = 0  # how often it has been carried on, only to fail again at once

    @property
    def is_taken_care_of(self) -> bool:
        """Whether it is only a try of ours that has failed. The user knows of the wait, and is told if we give up."""
        return bool(self.tries)


class SessionCarriedOn(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY


class LimitPassed(BaseEvent, frozen=True):
    """A session's wait is over, and we cannot prompt it."""

    spec = EventSpec(lambda on: on.failed, "attention", brief=False)


class SessionRetrying(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.retrying, "attention", brief=False)
    cause: str = ""
    retry_at: float = 0.0


class SessionStalled(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.stalled, "attention", brief=False)


class SessionLooping(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.looping, "attention", brief=False)
    tool: str
    repeats: int = 0
    stopping: bool | None = None  # None unless `stop_loops` is on, and False if we cannot


class RiskyAction(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.risky, "attention", brief=False)
    tool: str
    act: str = ""


class FilesCollide(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.collisions, "attention", brief=False)
    sessions: tuple[str, ...]
    files: tuple[str, ...]


class SessionInterrupted(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.interrupted, "attention", brief=False)
    unwatched: bool = False
    seconds: float | None = None  # how long its turn had run, if we saw the end


class TeammateSpawned(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.teammate_spawned, "off", brief=True)


class TeammateMessage(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.teammate_message, "off", brief=False)


class PlanAnswered(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY
    decision: str


class WorkMerged(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY
    files_changed: int


class WorkPushed(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY


class WorkConflicts(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.conflicts, "attention", brief=False)
    conflicts_with: str  # its target, or a teammate
    files: tuple[str, ...]


class WorkStopped(BaseEvent, frozen=True):
    """A start, a check, a merge or a push from the window has failed after the user has turned away."""

    spec = EventSpec(lambda on: on.work_stopped, "attention", brief=False)


class WorkDiscarded(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY


class ReopenOffered(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.stopped, "off", brief=False)
    projects: tuple[str, ...] = ()  # a folder for each instance


class TrayKilled(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.killed, "off", brief=False)


class BudgetReached(BaseEvent, frozen=True):
    spec = EventSpec(lambda on: on.budget, "attention", brief=False)
    cost: float
    budget: float


class CommandRefused(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY
    source: str


class EventsDropped(BaseEvent, frozen=True):
    spec = _HISTORY_ONLY
    dropped: int | None = None


ExitEvent = OpenCodeStopped | OpenCodeCrashed | OpenCodeKilled | TeammateEnded
Asked = PermissionAsked | QuestionAsked
Event = (
    OpenCodeStarted
    | ExitEvent
    | OpenCodeRestarted
    | RecoveryGaveUp
    | HealthCheckFailed
    | HealthRecovered
    | MachineLost
    | MachineBack
    | MemoryHigh
    | ServerExposed
    | Asked
    | RequestAnswered
    | SessionFinished
    | SessionFailed
    | SessionCarriedOn
    | LimitPassed
    | SessionRetrying
    | SessionStalled
    | SessionLooping
    | RiskyAction
    | FilesCollide
    | SessionInterrupted
    | TeammateSpawned
    | TeammateMessage
    | PlanAnswered
    | WorkMerged
    | WorkPushed
    | WorkConflicts
    | WorkStopped
    | WorkDiscarded
    | ReopenOffered
    | TrayKilled
    | BudgetReached
    | CommandRefused
    | EventsDropped
)


class Subject(TypedDict):
    """The fields that say when an event happened, and to what."""

    time: str
    pid: int | None
    kind: str
    directory: str | None
    instance: str | None
    url: str | None
    service: bool
    team: str | None
    name: str | None
    session: str | None
    title: str | None


def about(instance: Instance | None, now: float, tree: SessionTree | None = None) -> Subject:
    """The subject of an event about an instance or one of its sessions, or with None, about the tray."""
    who = instance and instance.teammate
    return Subject(
        time=datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds"),
        pid=instance.pid if instance else None,
        kind=instance.kind if instance else "tray",
        directory=(tree and tree.info.directory) or (instance.directory if instance else None),
        instance=(instance and instance.key) or None,
        url=instance.url if instance and instance.kind == "remote" else None,
        service=bool(instance and instance.supervisor == "service" and not tree),
        team=who.team if who else None,
        name=who.name if who else None,
        session=tree.id if tree else None,
        title=tree.title if tree else None,
    )


def about_a_teammate(who: Teammate, directory: str | None, now: float, server: Instance | None = None) -> Subject:
    """The subject of an event about a teammate, whose server need not be running."""
    return about(
        Instance(server.key if server else "", "serve", directory, server.process if server else None, teammate=who),
        now,
    )
