"""What a click does. Each runs on a thread of its own, and a failure says why."""

import logging
import threading
from collections.abc import Callable
from typing import assert_never

from msgspec.structs import replace

from ...core.base import paths
from ...core.base.errors import TrayError, explain
from ...core.base.problems import Problem
from ...core.base.text import one_line
from ...core.base.threads import start_thread
from ...core.service import commands, dialogs, team_commands
from ...core.service.resident import ResidentService
from ...core.state import outcomes, views
from ...core.state.events import name_of
from ...core.state.model import Source
from ...core.system.host import host
from ..wording.sentences import result_text, sentence
from ..wording.teams import at_work
from .menu import clicks
from .menu.build import event_line, view_of
from .menu.clicks import Action
from .menu.popup import pop_up
from .menu.requests import always_covers, wording
from .notify.notice import Notice, plain

log = logging.getLogger(__name__)


class Actions:
    def __init__(
        self,
        service: ResidentService,
        tell: Callable[[Notice], None],
        move_up: Callable[[str], None],
        leave: Callable[[], None],
    ) -> None:
        self._service, self._tell, self._move_up, self._leave = service, tell, move_up, leave
        self._lock = threading.Lock()
        self._under_way: set[Action] = set()

    def __call__(self, action: Action, source: Source = "menu") -> None:
        with self._lock:
            if action in self._under_way:  # a double click
                return
            self._under_way.add(action)
        start_thread("action", lambda: self._perform(action, source))

    def from_a_notification(self, action: Action) -> None:
        self(action, "notification")

    def _perform(self, action: Action, source: Source) -> None:
        problems = []
        try:
            outcome = self._carry_out(action, source)
            self._say(outcome)
            if isinstance(outcome, outcomes.Spawned) and outcome.pane:  # tmux opens its windows out of sight
                self._say(self._service.send(team_commands.ShowTeammate(outcome.team, outcome.name)))
        except Exception as error:
            log.warning("%s failed: %s", type(action).__name__, error, exc_info=not isinstance(error, TrayError))
            self._tell(
                replace(plain("That did not work", explain(error), on_click=commands.OpenLog()), picture="attention")
            )
            problems.append(Problem(explain(error), remedy="dismiss"))
        finally:
            with self._lock:
                self._under_way.discard(action)
        # Also a row, for a desktop that shows no notifications. The next click clears it.
        self._service.report("click", *problems)

    def _say(self, outcome: outcomes.AnyOutcome | None) -> None:
        if isinstance(outcome, outcomes.Spawned):
            show = team_commands.ShowTeammate(outcome.team, outcome.name)
            self._tell(plain(f"{outcome.name} has started", at_work(outcome), "brief", show))
        elif isinstance(outcome, outcomes.Whereabouts):
            self._tell(replace(plain("Go to terminal", sentence(outcome)), raises=outcome.application))
        elif outcome and needs_telling(outcome):
            is_brief = isinstance(
                outcome, outcomes.ServerStarted | outcomes.Resumption | outcomes.CleanedUp | outcomes.NothingWaits
            )
            self._tell(plain(paths.DISPLAY_NAME, sentence(outcome), "brief" if is_brief else "normal"))

    def _carry_out(self, action: Action, source: Source) -> outcomes.AnyOutcome | None:
        match action:
            case commands.Command():
                return self._service.send(action, source)
            case clicks.Review(request_id):
                return self._review(request_id)
            case clicks.RejectWithReason(request_id):
                return self._reject_with_a_reason(request_id)
            case clicks.WriteReply(session):
                self._write_a_reply(session)
            case clicks.ReadResult(session):
                self._read(session)
            case clicks.Present(outcome):
                return self._present(outcome)
            case clicks.WriteMessage(team, name):
                return dialogs.show(dialogs.MessageForm(team, name)).message
            case clicks.ShowReport(pid):
                self._show_report(pid)
            case clicks.ShowEvents():
                self._show_events()
            case clicks.MoveUp(key):
                self._move_up(key)
            case clicks.Acknowledge():
                pass
            case clicks.Misplaced():
                self._tell(
                    plain(
                        "Nothing was done",
                        "What was under the pointer changed just as you clicked. Choose again.",
                        "brief",
                    )
                )
            case clicks.Outdated():
                self._tell(plain("Nothing was done", "That notification is out of date. Use the menu.", "brief"))
            case clicks.NewTeammate():
                return dialogs.show(dialogs.TeammateForm(self._service.snapshot.recent_projects)).spawned
            case clicks.PopUpMenu():
                if chosen := pop_up(view_of(self._service.snapshot, host.starts_at_login()).rows):
                    self(chosen)
            case clicks.Quit():
                self._leave()
            case _:
                assert_never(action)
        return None

    def _review(self, request_id: str) -> outcomes.Reply | None:
        if not (found := views.find_request(self._service.snapshot, request_id)):
            return outcomes.NoLongerWaiting()
        instance, tree, request = found
        form = dialogs.RequestForm(name_of(instance, tree.info.directory), request, always_covers(request))
        reply = dialogs.show(form).reply
        return self._service.send(reply, "dialog") if reply else None

    def _reject_with_a_reason(self, request_id: str) -> outcomes.Reply | None:
        if not (found := views.find_request(self._service.snapshot, request_id)):
            return outcomes.NoLongerWaiting()
        reply = dialogs.show(dialogs.ReasonForm(request_id, wording(found[2]))).reply
        return self._service.send(reply, "dialog") if reply else None

    def _write_a_reply(self, session: str) -> None:
        for tree in (tree for _, tree in views.all_trees(self._service.snapshot) if tree.id == session):
            self._service.mark_seen(session)
            dialogs.show(dialogs.PromptForm(session, tree.title, tree.work.reply))
            return

    def _read(self, session: str) -> None:
        if result := views.unread(self._service.snapshot, session):
            dialogs.show(dialogs.ReportForm(result_text(result), "Reply"))
            self._service.mark_seen(session)

    def _present(self, outcome: outcomes.AnyOutcome) -> outcomes.AnyOutcome | None:
        match outcome:
            case outcomes.RequestToReview(request):
                return self._review(request.id)
            case outcomes.CrashReport(text):
                dialogs.show(dialogs.ReportForm(text))
            case outcomes.ResultRead(result):
                dialogs.show(dialogs.ReportForm(result_text(result), "Reply"))
            case _:
                return outcome
        return None

    def _show_report(self, pid: int) -> None:
        report = self._service.send(commands.ReadCrashReport(pid))
        try:
            dialogs.show(dialogs.ReportForm(report.text))
        except TrayError:
            self._service.send(commands.OpenCrashReport(pid))

    def _show_events(self) -> None:
        text = "\n".join(one_line(event_line(each, 300)) for each in reversed(self._service.snapshot.recent_events))
        try:
            dialogs.show(dialogs.ReportForm(text, "Recent events"))
        except TrayError:
            self._service.send(commands.OpenEvents(text))


def needs_telling(outcome: outcomes.AnyOutcome) -> bool:
    """Most clicks show their effect by themselves. These do not, or leave the user something to do."""
    match outcome:
        case outcomes.ServerStarted() | outcomes.Resumption() | outcomes.CleanedUp() | outcomes.NothingWaits():
            return True
        case outcomes.NoLongerWaiting() | outcomes.NoTmuxClient() | outcomes.ShutdownPending():
            return True
        case outcomes.Restarted(sessions=sessions, window=window):
            return any(each.result != "resumed" for each in sessions) or isinstance(window, outcomes.NoTmuxClient)
        case outcomes.Reopened(instances):
            return any(map(needs_telling, instances))
        case outcomes.WindowShown(how):
            return how in ("guessed", "without_the_request")
        case outcomes.DesktopOpened(folder):
            return folder is not None
        case outcomes.TeammateLeft():
            return bool(outcome.may_still_run or outcome.worktree or outcome.tasks_error)
        case outcomes.MessageSent(unread=unread):
            return unread is not None
    return False
