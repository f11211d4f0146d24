"""The chosen entry: what it is, what can be done, and a tab for each view of it."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QStackedWidget, QWidget

from ....core.base.text import joined
from ....core.service.commands import Command, OpenWindow
from ....core.state.messages.outcomes import AnyOutcome
from ....core.state.model import Mail, far_machine_of
from ....core.state.model.worth_a_look import RiskyCall
from ....core.state.views import lost_link_of
from ....core.wording.numbers import price
from ...menu import clicks
from ...menu.machines import name_in, stale_text
from ...menu.rows import Entry, Row, Subject
from ..drafts import Drafts
from ..link import Link
from ..parts.addresses import set_far
from ..parts.fields import Tabs
from ..parts.layout import box, column, row
from ..parts.notes import Note, StateGlyph
from ..parts.reflow import Reflow
from ..parts.tab_order import set_tab_order
from ..parts.text import Line
from ..presence import Presence
from ..quoting import with_quotes
from ..session.another_model import AnotherModel
from ..session.changes import SessionChangesView
from ..session.conversation import Conversation
from ..session.rescue import RescueView
from ..session.worth_a_look import WorthALook
from ..team.changes import ChangesView
from ..team.messages import Messages
from ..team.tasks import Tasks
from ..team.work_strip import WorkStrip
from . import keys
from .actions import Actions
from .composer import Composer
from .crash import Crash
from .details import DetailsView, trouble_with
from .entries import closed_entry, doing_of, draft_key_of, is_closed, place_of, project_of, state_of, task_of, tree_of
from .notes_by_agent import NotesByAgent
from .requests import Requests

_REQUEST, _CRASH, _MESSAGES, _CONVERSATION = "Request", "What happened", "Messages", "Conversation"
_CHANGES, _RESCUE, _TASKS, _DETAILS, _MODEL = "Changes", "Rescue", "Tasks", "Details", "Model"
_MARGIN, _WIDTH_FOR_ALL_TABS = 14, 540
_SHARE_OF_A_NOTE = 0.12


class Pane(QFrame):
    more_shown = Signal()
    marks_changed = Signal()
    answered = Signal(bool)
    # What had the keyboard is about to go. Qt would pass it on to the next widget, which may be Allow.
    keyboard_released = Signal()

    def __init__(self, link: Link, drafts: Drafts, presence: Presence, go_to: Callable[[OpenWindow], None]) -> None:
        super().__init__()
        self.entry: Entry | None = None
        self.branches: Mapping[str, str] = {}  # by folder
        self._link, self._notes, self._view, self._session = link, NotesByAgent(link), _CONVERSATION, ""
        self._has_shown_a_result = self._is_gone = self._is_stale = False
        self._had_a_worktree = False  # once that has gone, its session's diff would look like work still to merge
        self._risky: tuple[RiskyCall, ...] = ()  # it outlasts its result's being seen
        perform = self._notes.perform
        self._glyph, self._heading, self._facts = StateGlyph(), Line(look="heading"), Line(look="muted")
        self._actions, self._composer = Actions(self._act), Composer(drafts, perform)
        self._tabs = Tabs("View", (), lambda: self._choose(self._tabs.chosen()))
        self._trouble = Note(self, is_verbatim=True)
        self._hints = WorthALook(lambda: self._choose(_RESCUE), lambda session: go_to(clicks.show(session)))
        self._requests, self._crash = (
            Requests(drafts, perform),
            Crash(link, perform, lambda session: go_to(clicks.show(session))),
        )
        self._conversation, self._details = Conversation(link, perform), DetailsView(link)
        self._changes = SessionChangesView(self, link, lambda: self._choose(_RESCUE))
        self._rescue, self._tasks = RescueView(link, perform), Tasks(link)
        self._messages, self._work = Messages(link, drafts, perform), ChangesView(link, drafts, presence, perform)
        self._work_strip = WorkStrip(perform)
        self._model, self._body = AnotherModel(link, perform), QStackedWidget()
        of_a_session: list[QWidget] = [self._requests, self._conversation, self._changes, self._rescue, self._details]
        for each in (*of_a_session, self._crash, self._messages, self._work, self._tasks, self._model):
            self._body.addWidget(each)
        self._notes.changed.connect(self.marks_changed)
        self._requests.keyboard_released.connect(self.keyboard_released)
        self._requests.answered.connect(self.answered)
        self._messages.shown.connect(self.more_shown)
        self._conversation.was_read.connect(self._take_the_transcript)
        self._changes.was_read.connect(self._show_the_body)
        self._composer.sent.connect(self._messages.read_again)
        self._composer.sent.connect(self._conversation.read_again)
        heading = box(column(row(self._glyph, (self._heading, 1)), self._facts, gap=2))
        self._strips = box(column(self._trouble, self._work_strip, self._hints, gap=6))
        above = Reflow(heading, 230, self._actions), self._tabs, self._strips
        self.setProperty("look", "card")
        self.setLayout(column(*above, (self._body, 1), self._notes, self._composer, gap=9, margin=_MARGIN))
        keys.bind(self, keys.TERMINAL, self._actions.go_to_its_terminal)
        keys.bind(self, keys.NEXT_VIEW, lambda: self._step_through_the_views(1))
        keys.bind(self, keys.PREVIOUS_VIEW, lambda: self._step_through_the_views(-1))

    def is_in_use(self) -> bool:
        return (
            self._has_shown_a_result
            or self._composer.is_in_use()
            or self._view in (_MESSAGES, _CHANGES, _RESCUE, _MODEL)
        )

    def has_an_error(self, entry: Entry) -> bool:
        return self._notes.has_an_error(draft_key_of(entry))

    def has_shown(self, mail: Mail) -> bool:
        return self._messages.has_shown(mail)

    def shows_the_result(self) -> bool:
        """Whether the last reply is in view. A teammate's messages count only if it wrote one in that turn."""
        if self._view == _MESSAGES:
            return self.entry is not None and not _has_only_replied(self.entry.subject)
        return self._view == _CONVERSATION and self._conversation.is_up_to_date()

    def sessions_in_view(self) -> list[str]:
        """The sessions whose requests it shows, or would turn to as they came."""
        has_turned_away = self._requests.card and self._view != _REQUEST
        return [each.id for each in self.entry.subject.trees] if self.entry and not has_turned_away else []

    def has_focus_inside(self) -> bool:
        return _contains_focus(self)

    def take_focus(self, to_write: bool = False) -> None:
        if self._requests.card and self._view == _REQUEST:
            self._requests.card.take_focus(to_write)
        elif self._view == _MODEL:
            self._model.setFocus()
        elif self._composer.isVisible():
            self._composer.take_focus()
        elif area := self._scrolling_part():
            area.setFocus()
        else:
            self._actions.focusNextChild()

    def take_a_digit(self, event: QKeyEvent) -> None:
        if self._requests.card and self._view == _REQUEST:
            self._requests.card.take_a_digit(event)

    def turn_the_page(self, pages: int) -> None:
        if area := self._scrolling_part():
            bar = area.verticalScrollBar()
            bar.setValue(bar.value() + pages * max(1, round(0.85 * bar.pageStep())))

    def _scrolling_part(self) -> QAbstractScrollArea | None:
        areas = (each for each in self._body.findChildren(QAbstractScrollArea) if each.isVisible())
        return max(areas, key=lambda each: each.visibleRegion().boundingRect().height(), default=None)

    def show_entry(self, entry: Entry | None, about: str = "", view: str = "") -> None:
        is_another = not (entry and self.entry and entry.key == self.entry.key)
        old, self.entry = self.entry, entry
        is_another_session = not (entry and old and is_the_same_session(old, entry))
        if is_another_session and _contains_focus(self):
            self.keyboard_released.emit()
        if entry and entry.subject.member and old and (self._is_gone or not old.subject.member):
            self._had_a_worktree = False  # a new teammate has its name
        if self._is_gone and self._notes.note.property("tone") != "down":
            self._notes.note.clear()
        self._is_gone = False
        if is_another:
            self._has_shown_a_result, self._session, self._risky, self._had_a_worktree = False, "", (), False
        self._notes.switch_to(draft_key_of(entry) if entry else "")
        if not entry:
            self._requests.show_requests(None, [])
            return
        subject, is_live, card = entry.subject, self._link.is_live, self._requests.card
        self._has_shown_a_result = bool(subject.result or (self._has_shown_a_result and not subject.host))
        self._show_the_subject(entry, [each for group in entry.groups() for each in group] if is_live else [])
        self._glyph.show_state(state_of(entry) if is_live else "off")
        if is_another or (subject.ended and old and not old.subject.ended):
            self._view = self._first_view()
        self._requests.show_requests(entry, subject.requests if is_live else [], about)
        has_a_new_request = self._requests.card and (is_another or not card)
        if has_a_new_request or any(each.id == about for each in subject.requests):
            self._view = _REQUEST
        self._view = view.capitalize() or self._view
        self._show_the_body()

    def show_as_gone(self, go_on: Callable[[], object] | None = None) -> None:
        """Mark the entry as no longer listed. `go_on` leads to what has taken its place."""
        if not self.entry or self._is_gone:
            return
        self._is_gone, subject = True, self.entry.subject
        at_rest = tuple(replace(tree, state="idle", requests=(), trouble="") for tree in subject.trees)
        what_stays = Subject(trees=at_rest, result=subject.result, teammate=subject.teammate)
        self._requests.show_requests(None, [])
        self._show_the_subject(replace(self.entry, doing="no longer listed", mark="", subject=what_stays), [])
        self._glyph.show_state("off")
        self._show_the_body()
        if go_on:
            self._notes.note.say("This session no longer runs where it did.", "attention", "Show what happened", go_on)

    def _show_the_subject(self, entry: Entry, rows: list[Row]) -> None:
        subject, tree = entry.subject, tree_of(entry)
        lost = lost_link_of(self._link.state, name_in(subject))
        self._is_stale = lost is not None
        self._had_a_worktree |= subject.worktree is not None
        set_far(self, far_machine_of(name_in(subject)) is not None)
        if subject.ended:
            self._crash.show_ended(subject.ended, subject.left_behind[1:])
            tree = tree and replace(
                tree, state="interrupted" if tree.is_active else tree.state, work=replace(tree.work, calls=())
            )
        # A teammate that has gone to sleep has no session in the snapshot.
        self._session = tree.id if tree else subject.member.session if subject.member else self._session
        self._heading.setText(task_of(entry))
        self._show_the_facts(entry)
        self._show_the_actions(entry, rows)
        if lost:
            self._trouble.say(f"{with_quotes(stale_text(lost))}. Nothing can be sent until it is back.", "attention")
        else:
            self._trouble.say(*trouble_with(subject, is_waiting=state_of(entry) == "waiting"))
        self._details.show_entry(entry, rows)
        if self._session:
            self._conversation.show_session(self._session, tree, subject.result)
        self._rescue.show_session(self._session, tree and tree.state)
        has_moved_on = tree and tree.is_active and not subject.result
        risky = (*(subject.result.risky if subject.result else ()), *(tree.risky if tree else ()))
        self._risky = tuple(dict.fromkeys((*(() if has_moved_on else self._risky), *risky)))
        self._hints.show_hints(self._link.state, self._session, self._risky)
        if who := subject.teammate:
            self._messages.show_entry(entry, who)
            self._work.show_entry(entry, who)
            self._tasks.show_team_of(who)
        has_no_process = not (subject.host or subject.ended or subject.teammate or lost) and self._link.is_live
        self._composer.address(self.entry or entry, rows, has_no_process and bool(tree and tree.state == "idle"))

    def _follow_the_changes(self) -> None:
        """Have the changes read, but not while the conversation first is, which they would slow down."""
        if entry := self.entry:
            is_its_turn = self._view != _CONVERSATION or self._conversation.has_been_read()
            self._changes.show_session("" if self._had_a_worktree else self._session, tree_of(entry), is_its_turn)

    def _show_the_facts(self, entry: Entry) -> None:
        tree, transcript = tree_of(entry), self._conversation.transcript
        info = tree.info if tree else transcript.info if transcript and transcript.session == self._session else None
        doing = "needs you" if entry.subject.requests else doing_of(entry)
        self._facts.setText(
            joined(project_of(entry), place_of(entry, self.branches), doing, price(info.cost) if info else "")
        )

    def _take_the_transcript(self) -> None:
        entry, transcript = self.entry, self._conversation.transcript
        if entry and transcript and transcript.session == self._session and not self._is_gone:
            if is_closed(entry) and entry.subject.trees[0].info != transcript.info:
                self.show_entry(closed_entry(self._session, transcript.info))
            else:
                self._show_the_facts(entry)
        self._follow_the_changes()
        self.more_shown.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._actions.fit_into(self.width() - 2 * _MARGIN)
        self._notes.scroll_past(max(2, round(self.height() * _SHARE_OF_A_NOTE / self.fontMetrics().height())))
        self._tabs.make_tight(self.width() < _WIDTH_FOR_ALL_TABS)

    def _show_the_actions(self, entry: Entry, rows: list[Row]) -> None:
        changes = self._actions.would_change(entry, rows)
        if changes and _contains_focus(self._actions):
            self.keyboard_released.emit()
        self._actions.show_rows(entry, rows)
        if changes:
            set_tab_order(self)

    def _act(self, command: Command[AnyOutcome]) -> None:
        if isinstance(command, OpenWindow):
            self._choose(_MODEL)
            self._model.setFocus()
        else:
            self._notes.perform(command)

    def _choose(self, view: str) -> None:
        self._view = view
        self._show_the_body()
        self.more_shown.emit()

    def _step_through_the_views(self, step: int) -> None:
        names = list(self._views())
        self._choose(names[(names.index(self._view) + step) % len(names)])

    def _views(self) -> dict[str, QWidget]:
        subject, has_a_session = self.entry.subject if self.entry else Subject(), bool(self._session)
        is_held_up = any(tree.state in ("failed", "retrying") for tree in subject.trees[:1])
        views: dict[str, QWidget | None] = {
            _REQUEST: self._requests if self._requests.card else None,
            _CRASH: self._crash if subject.ended else None,
            _MESSAGES: self._messages if subject.teammate else None,
            _CONVERSATION: self._conversation if has_a_session else None,
            _CHANGES: self._work if self._had_a_worktree else self._changes if has_a_session else None,
            _RESCUE: self._rescue if has_a_session and self._view == _RESCUE else None,
            _MODEL: self._model if is_held_up and self._view == _MODEL else None,
            _TASKS: self._tasks if subject.member else None,
            _DETAILS: None if subject.ended or (subject.teammate and not subject.member) else self._details,
        }
        if self._is_stale:  # each has buttons that act on its machine
            views |= dict.fromkeys((_CHANGES, _RESCUE, _MODEL))
        return {name: widget for name, widget in views.items() if widget}

    def _first_view(self) -> str:
        subject = self.entry.subject if self.entry else Subject()
        if subject.ended:
            return _CRASH
        if not subject.teammate:
            return _CONVERSATION if self._session else _DETAILS
        if subject.member:
            is_planning = subject.member.plans_from is not None
            has_news = subject.mail and (subject.mail.unread or not _has_only_replied(subject))
            if self._has_work_to_show() and not (
                is_planning or subject.result or (subject.mail and subject.mail.unread)
            ):
                return _CHANGES
            return _MESSAGES if has_news or is_planning or not self._session else _CONVERSATION
        has_news = self._is_stale or (subject.mail and subject.mail.unread)
        return _CHANGES if subject.worktree and not has_news else _MESSAGES

    def _has_work_to_show(self) -> bool:
        return self.entry is not None and self.entry.stage not in (None, "merged")

    def _show_the_body(self) -> None:
        views = self._views()
        if self._view not in views:
            self._view = self._first_view()
        wanted = views[self._view]
        is_leaving = wanted is not self._body.currentWidget() and _contains_focus(self._body)
        if is_leaving or (self._tabs.hasFocus() and len(views) == 1):
            self.keyboard_released.emit()
        self._follow_the_changes()
        self._body.setCurrentWidget(wanted)
        subject, changes = self.entry.subject if self.entry else Subject(), self._changes.changes
        standing = subject.worktree.standing if subject.worktree else None
        counts = {
            _REQUEST: len(subject.requests) * (len(subject.requests) > 1),
            _MESSAGES: subject.mail.unread if subject.mail else 0,
            _CHANGES: standing.files if standing else len(changes.files) if changes else 0,
        }
        self._tabs.offer(list(views), self._view, counts)
        self._tabs.setVisible(len(views) > 1)
        has_room = not self._is_stale and self._view not in (_CHANGES, _RESCUE, _REQUEST)
        self._hints.setVisible(has_room and self._hints.has_any())
        self._work_strip.show_work_of(subject if has_room else Subject())
        self._strips.setVisible(not all(each.isHidden() for each in (self._hints, self._trouble, self._work_strip)))
        if wanted is self._model:
            self._model.show_session(subject.trees[0], subject.host)
        has_answers = wanted in (self._requests, self._work, self._rescue, self._model) or (
            wanted is self._messages and self._messages.asks_for_an_answer
        )
        self._composer.show_if(not has_answers)


def _has_only_replied(subject: Subject) -> bool:
    if not (subject.member and (result := subject.result)):
        return False
    wrote = subject.mail.time if subject.mail else None
    return not wrote or wrote < result.time - result.seconds - 1


def is_the_same_session(one: Entry, other: Entry) -> bool:
    return draft_key_of(one) == draft_key_of(other)


def _contains_focus(widget: QWidget) -> bool:
    holder = widget.window().focusWidget()
    return holder is not None and widget.isAncestorOf(holder)
