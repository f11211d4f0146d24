"""The commands on the work in a teammate's worktree, from its set-up to its merge. They need no tray."""

from ...state.messages import outcomes
from ...state.model.teams import CutOff, Trash
from ...state.model.work_review import Changes, LineComment, ProjectInfo, Review
from .spec import ANYONE, Command, CommandSpec, UserOnly


class ReadProject(Command[ProjectInfo], frozen=True):
    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)
    directory: str


class SaveProject(Command[outcomes.ProjectSaved], frozen=True):
    """Put a project's set-up and check into the user's settings. An empty one means none, and None leaves it."""

    spec = CommandSpec("helper", UserOnly("choose a project's commands"), irreversible=False, keyboard=False)
    directory: str
    setup: str | None = None
    check: str | None = None


class ReadChanges(Command[Changes], frozen=True):
    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)
    team: str
    name: str
    with_patch: bool = True
    since: Review | None = None  # its files and patch are then only what has changed since that look


class NoteReview(Command[None], frozen=True):
    """Remember what the user has looked at. An agent's look does not count."""

    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)
    team: str
    name: str
    seen: Review


class SurveyWork(Command[None], frozen=True):
    """Ask git where this work stands, and that of the project's other teammates."""

    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)
    team: str
    name: str


class SendComments(Command[outcomes.HandedBack], frozen=True):
    spec = CommandSpec("helper", UserOnly("review a teammate's work"), irreversible=False, keyboard=False)
    team: str
    name: str
    comments: tuple[LineComment, ...]
    seen: Review | None = None


class CheckWork(Command[outcomes.CheckOutcome], frozen=True):
    spec = CommandSpec("helper", UserOnly("check another's work"), irreversible=False, keyboard=False)
    team: str
    name: str


class CheckOwnWork(Command[outcomes.CheckOutcome], frozen=True):
    """A teammate's check of its own work, if its permissions let it run the project's commands."""

    spec = CommandSpec("helper", ANYONE, irreversible=False, keyboard=False)


class CancelJob(Command[outcomes.JobCancelled], frozen=True):
    """End the set-up or the check that runs for a worktree."""

    spec = CommandSpec("helper", UserOnly("cancel a set-up or a check"), irreversible=False, keyboard=False)
    team: str
    name: str


class HandBackFailedCheck(Command[outcomes.HandedBack], frozen=True):
    spec = CommandSpec("helper", UserOnly("review a teammate's work"), irreversible=False, keyboard=False)
    team: str
    name: str


class UpdateWork(Command[outcomes.WorkUpdated | outcomes.HandedBack], frozen=True):
    """Bring the target's new commits into a worktree, or hand the conflict to its teammate."""

    spec = CommandSpec("helper", UserOnly("update another's work"), irreversible=False, keyboard=False)
    team: str
    name: str


class UpdateOwnWork(Command[outcomes.WorkUpdated | outcomes.ConflictToResolve], frozen=True):
    """A teammate's update of its own worktree, if its permissions let it commit and merge there."""

    spec = CommandSpec("helper", ANYONE, irreversible=False, keyboard=False)


class SetTarget(Command[outcomes.TargetSet], frozen=True):
    spec = CommandSpec("helper", UserOnly("choose where work lands"), irreversible=False, keyboard=False)
    team: str
    name: str
    branch: str


class PushWork(Command[outcomes.PushOutcome], frozen=True):
    spec = CommandSpec("helper", UserOnly("push a teammate's work"), irreversible=True, keyboard=False)
    team: str
    name: str
    seen: Review | None = None
    runs_hooks: bool = True
    message: str = ""  # of its commit and its pull request
    opens_a_pull_request: bool = False
    may_publish_yours: bool = False  # the target's unpushed commits, on which the work stands


class MergeWork(Command[outcomes.MergeOutcome], frozen=True):
    spec = CommandSpec("helper", UserOnly("merge a teammate's work"), irreversible=False, keyboard=False)
    team: str
    name: str
    seen: Review | None = None  # what the user was shown; by default, their last look
    runs_hooks: bool = True
    message: str = ""  # the commit message; by default, one from the teammate's report
    runs_check: bool = True
    squashes: bool = False
    into: str = ""  # another target, which stays its target once the work has landed
    finishes: bool = False  # the teammate then leaves, with no further turn


class HandBackConflict(Command[outcomes.HandedBack], frozen=True):
    spec = CommandSpec("helper", UserOnly("merge a teammate's work"), irreversible=False, keyboard=False)
    team: str
    name: str


class DiscardWork(Command[outcomes.WorkDiscarded | outcomes.ChangedSinceReview], frozen=True):
    spec = CommandSpec("helper", UserOnly("discard a teammate's work"), irreversible=False, keyboard=False)
    team: str
    name: str
    seen: Review | None = None


class RestoreWork(Command[outcomes.WorkRestored], frozen=True):
    spec = CommandSpec("helper", UserOnly("restore a worktree"), irreversible=False, keyboard=False)
    team: str
    name: str
    id: str = ""  # which entry in the trash; by default the newest of that name


class EmptyTrash(Command[outcomes.TrashEmptied], frozen=True):
    spec = CommandSpec("helper", UserOnly("empty the trash"), irreversible=False, keyboard=False)
    ids: tuple[str, ...]  # those that the user was shown


class ReadTrash(Command[Trash], frozen=True):
    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)


class FinishInterruptedWork(Command[list[CutOff]], frozen=True):
    """Finish or undo each merge, and each move of a worktree, that a killed command has left."""

    spec = CommandSpec("sender", ANYONE, irreversible=False, keyboard=False)


WorkCommand = (
    ReadProject
    | SaveProject
    | ReadChanges
    | NoteReview
    | SurveyWork
    | SendComments
    | CheckWork
    | CheckOwnWork
    | CancelJob
    | HandBackFailedCheck
    | UpdateWork
    | UpdateOwnWork
    | SetTarget
    | PushWork
    | MergeWork
    | HandBackConflict
    | DiscardWork
    | RestoreWork
    | EmptyTrash
    | ReadTrash
    | FinishInterruptedWork
)
