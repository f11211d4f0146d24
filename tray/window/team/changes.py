"""All the work in a teammate's worktree, from its review to its merge. One form at a time stands below the diff."""

from collections.abc import Callable
from typing import assert_never

from msgspec.structs import replace
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCursor, QHideEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from ....core.base.text import escape_invisible, folder_name
from ....core.service import commands
from ....core.state.messages import outcomes
from ....core.state.model import Teammate, far_machine_of
from ....core.state.model.standing import Standing
from ....core.state.model.work_review import Changes, LineComment
from ....core.wording.outcomes import sentence
from ....core.wording.work import merge_warnings
from ...menu import worktrees
from ...menu.rows import Entry, Subject
from ..drafts import Drafts
from ..link import Link
from ..parts.addresses import offer_address
from ..parts.code import Code
from ..parts.file_changes import MAX_SHOWN
from ..parts.layout import column
from ..parts.notes import Empty, Note
from ..parts.patch import parse
from ..performer import Performer
from ..presence import Presence
from ..reading import Reading
from .aftermath import Aftermath
from .comments import CommentDrafts, CommentForm, CommentList, moves_of
from .job_progress import JobProgress
from .landing import Landing, LandingForm
from .next_steps import Situation, Step, verdict_on
from .questions import DiscardQuestion, TargetForm
from .step_bar import StepBar
from .work_diff import WorkDiff

_GONE = "Its worktree is in the trash"
_ROOMY_LINES = 20  # with less height, all that stands below the diff is shorter


class ChangesView(QWidget):
    def __init__(self, link: Link, drafts: Drafts, presence: Presence, perform: Performer) -> None:
        super().__init__()
        self._drafts, self._perform, self._subject, self._who = drafts, perform, Subject(), Teammate("", "")
        self._link, self._key, self._trouble = link, "", ""
        self._changes: Changes | None = None
        self._aftermaths: dict[str, Aftermath] = {}
        self._reading = Reading[Changes](self, link, self._take, lambda reason: self._take(None, reason))
        self._work = WorkDiff(link, presence, lambda: self._take_a_step("target"))
        self._output, self._empty, self._stack = Code("Output"), Empty("agents"), QStackedWidget()
        for part in (self._work, self._output, self._empty):
            self._stack.addWidget(part)
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._list, self._verdict = CommentList(), Note(self)
        self._job = JobProgress(self, lambda: perform(commands.CancelJob(self._who.team, self._who.name)))
        self._steps = StepBar(self._take_a_step, self._release_the_keyboard)
        self._comment, self._landing = CommentForm(self._close), LandingForm(drafts, self._land, self._close)
        self._target, self._question = (
            TargetForm(self._set_target, self._close),
            DiscardQuestion(self._discard, self._close),
        )
        self._forms = self._steps, self._comment, self._landing, self._target, self._question
        self._form: QWidget = self._steps
        self.setLayout(column((self._stack, 1), self._list, self._verdict, self._job, *self._forms))
        self._work.changed.connect(self._show)
        self._work.diff.comment_asked.connect(self._edit)
        self._list.opened.connect(lambda: self._edit(it) if (it := self._list.current()) else None)
        self._list.chosen.connect(lambda: self._work.diff.go_to(it) if (it := self._list.current()) else None)
        self._comment.edited.connect(self._keep)

    @property
    def _comments(self) -> CommentDrafts:
        return CommentDrafts(self._drafts, f"comments on {self._key}")

    @property
    def _message_key(self) -> str:
        return f"message for {self._key}"

    @property
    def _aftermath(self) -> Aftermath:
        return self._aftermaths.setdefault(self._key, Aftermath())

    def show_entry(self, entry: Entry, who: Teammate) -> None:
        subject, tree = entry.subject, entry.subject.worktree
        key = f"{entry.key} {tree.task}" if tree else ""  # a later teammate of that name has other drafts
        self._subject, self._who = subject, who
        if key != self._key:
            self._key, self._changes, self._trouble = key, None, ""
            self._turn_to(self._steps)
        job, standing = worktrees.job_of(tree), tree and tree.standing and replace(tree.standing, job=None)
        occasion = [(each.state, each.call) for each in subject.trees], bool(subject.member), standing, bool(job)
        can_be_read = tree and not (job and job.kind == "setup")
        self._reading.follow(commands.ReadChanges(who.team, who.name) if can_be_read else None, occasion)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        self._reading.again()
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # a hook's output stands in the diff's place, but not for good
            self._aftermath.refusal, self._aftermath.news = None, ""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show()

    def event(self, event: QEvent) -> bool:
        """Have Escape close a form. With none open it goes to the page, which leaves for the list."""
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self._form is not self._steps:
            if event.type() == QEvent.Type.KeyPress:
                self._close()
            event.accept()
            return True
        return super().event(event)

    def _take(self, changes: Changes | None, trouble: str = "") -> None:
        aftermath = self._aftermath
        if aftermath.has_ended:
            aftermath.under_way, aftermath.has_ended = "", False
        elif changes and self._changes and self._changes.review.content != changes.review.content:
            aftermath.forget_the_last_try()
            if self._form is self._landing:  # it was opened for other work
                self._turn_to(self._steps)
                aftermath.news = "Its work has just changed, so look again."
        self._changes, self._trouble = changes, trouble
        if changes:
            self._renumber_the_comments(changes.patch)
        self._show()

    def _renumber_the_comments(self, patch: str) -> None:
        in_the_form = [self._comment.comment] if self._form is self._comment else []
        if comments := [*self._comments.all(), *in_the_form]:
            moves = moves_of(comments, parse(escape_invisible(patch[:MAX_SHOWN])))
            self._comments.move(moves)
            self._comment.follow(moves)

    def _situation(self) -> Situation:
        subject, changes, tree = self._subject, self._changes, self._subject.worktree
        return Situation(
            name=self._who.name,
            changes=changes,
            standing=(tree and tree.standing) or Standing(),
            is_working=worktrees.is_at_work(subject.member, subject.trees),
            is_busy=bool(self._aftermath.under_way or worktrees.job_of(tree)),
            is_far=far_machine_of(self._who.team) is not None,
            comments=len(self._comments.all()),
            address=(changes and changes.pull_request) or self._aftermath.address,
        )

    def _is_roomy(self) -> bool:
        return self.height() >= _ROOMY_LINES * self.fontMetrics().height()

    def _show(self) -> None:
        it, comments, job = self._situation(), self._comments.all(), worktrees.job_of(self._subject.worktree)
        if self._form is self._landing and not (it.has_work and it.changes and not it.changes.conflicts):
            self._turn_to(self._steps)
        self._work.show_work(self._who, it.changes, it.is_working)
        self._work.diff.mark(comments)
        self._show_the_middle(it, self._show_the_verdict(it))
        self._verdict.scroll_past(4 if self._is_roomy() else 2)
        self._list.show_comments(comments, 3 if self._is_roomy() else 1)
        self._list.setVisible(bool(comments) and self._form is self._steps)
        self._job.show_job(job, self._aftermath.under_way)
        self._steps.show_steps(it, self._stack.currentWidget() is self._work)
        self._question.show_work(it.name, it.changes)
        if self._form is self._landing and it.changes and (seen := self._work.review):
            self._landing.show_work(replace(it.changes, review=seen), it.comments, 6 if self._is_roomy() else 2)
        has_steps = bool(it.changes or self._trouble) and not it.is_busy
        for form in self._forms:
            form.setVisible(form is self._form and (has_steps or form is not self._steps))

    def _show_the_verdict(self, it: Situation) -> str | None:
        """Say where the work stands. Returns the output that goes with that, if any."""
        aftermath, (text, tone) = self._aftermath, verdict_on(it)
        if it.is_busy or self._form is not self._steps:
            self._verdict.clear()
            return None
        if aftermath.refusal:
            refused, command = aftermath.refusal
            label = f"{'Push' if refused.was_a_push else 'Merge'} without hooks"
            self._verdict.say(sentence(refused), "down", label, lambda: self._land(replace(command, runs_hooks=False)))
            return refused.output
        if it.is_working:
            aftermath.news = ""
        run = it.changes.check if it.changes and it.has_work and not it.is_working else None
        label = "" if not run else "Diff" if aftermath.shows_the_output else "Output"
        text = f"{aftermath.news} {text}{aftermath.remark * bool(run)}".strip()
        self._verdict.say(text, tone, label, self._turn_the_output)
        return run.output if run and aftermath.shows_the_output else None

    def _show_the_middle(self, it: Situation, output: str | None) -> None:
        changes = it.changes
        if output is not None:
            is_new = self._stack.currentWidget() is not self._output
            self._output.show_text(output or "It printed nothing.")
            if is_new:
                self._output.scroll_to_the_end()
        elif changes:
            heading = "Everything is merged" if it.standing.has_landed else "Nothing to merge"
            text = f"{folder_name(changes.project)} has all that its worktree holds."
            self._empty.say(heading, " ".join([text, *merge_warnings(changes)]))
        elif self._trouble:
            self._empty.say("Its work cannot be read", self._trouble)
        elif (job := it.standing.job) and job.kind == "setup":
            self._empty.say("Its worktree is being set up", "It gets its prompt once that has passed.")
        else:
            self._empty.say("Reading its worktree…" if self._subject.worktree else _GONE, "")
        wanted = self._output if output is not None else self._work if it.has_work else self._empty
        if wanted is not self._stack.currentWidget() and self._stack.isAncestorOf(self.window().focusWidget()):
            self.setFocus()
        self._stack.setCurrentWidget(wanted)

    def _turn_the_output(self) -> None:
        self._aftermath.shows_the_output ^= True
        self._show()

    def _release_the_keyboard(self) -> None:
        """Take the keyboard from a button or a form that is about to go, or Qt would pass it to the next button."""
        holder = self.window().focusWidget()
        if holder and self.isAncestorOf(holder) and not self._stack.isAncestorOf(holder):
            (self._work.diff if self._work.diff.isVisible() else self).setFocus()

    def _turn_to(self, form: QWidget) -> None:
        self._release_the_keyboard()
        if form is not self._steps:  # it needs the room
            self._perform.note.clear()
            self._aftermath.refusal = None
        self._form = form
        form.show()

    def _close(self) -> None:
        self._turn_to(self._steps)
        self._show()

    def _edit(self, comment: LineComment) -> None:
        self._aftermath.shows_the_output = False
        self._turn_to(self._comment)
        self._comment.edit(comment)
        self._show()
        self._work.diff.go_to(comment)

    def _keep(self, comment: LineComment) -> None:
        self._comments.put(comment)
        self._work.diff.mark(self._comments.all())

    def _take_a_step(self, step: Step) -> None:
        team, name, tree = self._who.team, self._who.name, self._subject.worktree
        match step:
            case "send_comments":
                self._send_the_comments()
            case "send_failure":
                self._send(commands.HandBackFailedCheck(team, name), f"Sending the output to {name}…")
            case "update":
                self._send(commands.UpdateWork(team, name), "Updating…")
            case "check":
                self._send(commands.CheckWork(team, name), "Checking…")
            case "shut_down":
                self._perform(commands.ShutDownTeammate(team, name))
            case "merge" | "merge_unchecked" | "push":
                self._turn_to(self._landing)
                self._landing.open(self._who, self._message_key, step)
            case "target":
                if self._changes:
                    self._turn_to(self._target)
                    self._target.open(self._changes)
            case "discard":
                self._turn_to(self._question)
            case "pull_request":
                offer_address(self, self._situation().address, QCursor.pos())
            case "open_folder":
                if tree:
                    self._perform(commands.OpenPlace(tree.path))
            case _:
                assert_never(step)
        self._show()

    def _send_the_comments(self) -> None:
        who, drafts = self._who, self._comments
        comments = tuple(drafts.all())

        def sent(_outcome: outcomes.AnyOutcome) -> None:
            drafts.remove(comments)
            if who == self._who:  # what was commented on is now the last look
                self._work.forget_the_baseline()

        command = commands.SendComments(who.team, who.name, comments, self._work.review)
        self._send(command, f"Sending your comments to {who.name}…", sent)

    def _land(self, command: Landing) -> None:
        key, mail = self._message_key, self._subject.mail

        def landed(outcome: outcomes.AnyOutcome) -> None:
            if not isinstance(outcome, outcomes.WorkMerged):
                return
            if self._drafts.get(key) == command.message:
                self._drafts.put(key, "")
            if mail and mail.unread == 1 and not command.message:  # the form has shown that report, as the message
                self._link.send(commands.MarkMailSeen(mail.teammate, mail.latest), lambda _it: None, lambda _why: None)

        self._send(command, "Pushing…" if isinstance(command, commands.PushWork) else "Merging…", landed)

    def _set_target(self, branch: str) -> None:
        self._send(commands.SetTarget(self._who.team, self._who.name, branch), "Setting the target…")

    def _discard(self) -> None:
        command = commands.DiscardWork(self._who.team, self._who.name, self._changes.review if self._changes else None)
        self._send(command, "Moving it to the trash…")

    def _send(
        self,
        command: commands.Command[outcomes.AnyOutcome],
        words: str,
        then: Callable[[outcomes.AnyOutcome], object] = lambda outcome: None,
    ) -> None:
        aftermath, note = self._aftermath, self._perform.note

        def end() -> None:
            aftermath.has_ended = True
            self._reading.again()

        def done(outcome: outcomes.AnyOutcome) -> None:
            aftermath.take(command, outcome, note)
            then(outcome)
            end()

        if not aftermath.under_way:
            aftermath.begin(words)
            self._perform(command, done, end)
            self._close()
