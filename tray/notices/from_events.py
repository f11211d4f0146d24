"""What a notification says and offers for an event."""

from msgspec.structs import replace

from ...core.base.markdown_marks import without_marks
from ...core.base.redact import MASK, redact
from ...core.base.text import clip, joined, one_line
from ...core.service import commands
from ...core.state import views
from ...core.state.messages.status import IconState
from ...core.state.model import Instance, Request, Snapshot, Teammate, events, far_machine_of
from ...core.state.model.events import Event
from ...core.state.model.machines import Link
from ...core.state.model.session_trees import UNTITLED, SessionState, SessionTree, build_trees
from ...core.wording.events import full_text_of, subject_of, task_of, verb_of
from ...core.wording.names import on, teammate_name
from ...core.wording.sessions import turn_facts
from ..menu import clicks, instances, requests, waits
from ..menu.clicks import Action
from ..menu.rows import Row, item, short
from ..menu.teammates import key_of
from ..menu.work import risky_line
from . import claims
from .notice import BODY_LIMIT, TITLE_LIMIT, Notice, plain

_SESSION_STATES: dict[type[Event], SessionState] = {
    events.SessionRetrying: "retrying",
    events.SessionStalled: "stalled",
}
# On most desktops, and on GNOME.
_MAX_BUTTONS, _MAX_BUTTONS_ON_GNOME = 4, 3
# In characters. GNOME cuts a title that is much wider.
_TITLE_WIDTH, _SHORTEST_TASK, _REPLY_LIMIT = 48, 16, 140


def notice_for(event: Event, state: Snapshot) -> Notice | None:
    """The notice for an event, or None if it is not worth one. One with no case here gets its words and its spec."""
    notice = _notice_for(event, state)
    return notice and replace(notice, project=None if event.service else event.directory)


def _title(event: Event, verb: str = "", task: str = "") -> str:
    """The task, then who did what. Only the task is cut, unless the name leaves it no room."""
    task = task or task_of(event)
    rest = f"{short(subject_of(event), (20 if task else 36) + len(on('', event.machine)))} {verb or verb_of(event)}"
    return joined(short(task, max(_TITLE_WIDTH - len(rest) - 3, _SHORTEST_TASK)), rest)


def _notice_for(event: Event, state: Snapshot) -> Notice | None:
    live = state.instances.get(event.instance or "")
    # No exit tells of a turn that a reload has cut off.
    spec = events.SessionFailed.spec if isinstance(event, events.SessionInterrupted) and live else event.spec
    if _is_routine(event, state) or not spec.switch(state.settings.notifications):
        return None
    notice = plain(_title(event), full_text_of(event, with_pid=False), on_click=clicks.SHOW_ACTIVITY)
    match event:
        case events.SessionInterrupted(session=str(session)) if live:
            notice = replace(notice, body="OpenCode was reloaded in the middle of its turn.")
            notice = _with_claim(notice, claims.SessionIs(live.key, session, "interrupted"))
            return replace(notice, buttons=(item("Resume", commands.Resume(session)),) * (live.sight == "stream"))
        case events.SessionFailed(kind="run"):  # it stays after the script has exited
            return replace(notice, picture="attention")
        case events.SessionFailed() | events.LimitPassed() if live:
            return _for_failure(notice, event, state, live)
        case events.RiskyAction() | events.FilesCollide():
            return _for_a_hint(notice, event)
        case events.WorkConflicts():
            return _for_a_conflict(notice, event, state)
        case events.MachineLost(machine=str(machine)):
            notice = replace(notice, on_click=clicks.show(Link(machine).key))
            return _with_claim(notice, claims.IsUnreachable(machine))
        case events.TeammateMessage():
            return _for_message(event, state)
        case events.SessionFinished():
            return None if _has_reported_in_that_turn(event, state) else _for_finish(event, state, live)
        case events.SessionLooping() if live:
            return _for_loop(notice, event, live)
        case events.ReopenOffered():
            buttons = (item("Not now", clicks.Acknowledge()), item("Reopen", commands.Reopen()))
            return replace(notice, picture="off", buttons=buttons, claims=frozenset([claims.CanReopen()]))
        case events.PermissionAsked() | events.QuestionAsked():
            return _for_request(notice, event, state)
        case events.Exit() | events.RecoveryGaveUp() | events.SessionInterrupted():
            return _for_exit(notice, event, state)
    if live and not isinstance(event, events.ServerExposed):
        notice = _for_live_instance(notice, event, live)
    elif spec.level == "attention":
        notice = replace(notice, picture="attention")
    return replace(notice, urgency="brief") if spec.brief else notice


def _is_routine(event: Event, state: Snapshot) -> bool:
    """Whether an event needs no notice, whatever its switch says."""
    match event:
        case events.SessionFinished(seconds=seconds) if seconds is not None:
            return seconds < state.settings.notifications.finished_after_seconds
        case events.SessionFailed():
            return event.is_taken_care_of
        case events.SessionRetrying():  # in a try of ours
            return bool((wait := views.wait_of(state, event.session or "")) and views.is_wanted(state, wait))
        case events.Exit(unwatched=True) | events.SessionInterrupted(unwatched=True):
            return not any(each.alarm and each.instance.key == event.instance for each in state.ended)
        case events.SessionInterrupted() if event.instance not in state.instances:
            return any(each.intent == "restart" and each.instance.key == event.instance for each in state.ended)
        case events.Exit():  # with a session it is a script's, and the failure of that turn has said it all
            return bool(event.session) or event.requested or event.at_start
        case events.OpenCodeStarted():
            return event.existing or event.service
    return isinstance(event, events.OpenCodeRestarted) and event.service


def _with_claim(notice: Notice, claim: claims.Claim) -> Notice:
    return replace(notice, picture="attention", claims=frozenset([claim]))


def _for_live_instance(notice: Notice, event: Event, live: Instance) -> Notice:
    if isinstance(event, events.HealthCheckFailed):
        buttons = [item("Dismiss", commands.Dismiss(live.key))]
        if views.can_be_restarted(live) and not views.busy_count(live):  # the menu says what it would cut off
            buttons.append(instances.restart_row(live, "Restart"))
        notice = _with_claim(notice, claims.IsUnresponsive(live.key))
        return replace(notice, urgency="critical", picture="down", buttons=tuple(buttons))
    notice = replace(notice, picture="healthy", on_click=commands.Focus(live.key, event.session))
    if isinstance(event, events.MemoryHigh):
        return _with_claim(notice, claims.IsHighOnMemory(live.key))
    if event.session and type(event) in _SESSION_STATES:
        return _with_claim(notice, claims.SessionIs(live.key, event.session, _SESSION_STATES[type(event)]))
    if isinstance(event, events.OpenCodeRestarted | events.TeammateSpawned):  # nothing has taken the user there
        notice = replace(notice, buttons=(item(instances.go_label(live), notice.on_click),))
    return notice


def _for_failure(notice: Notice, event: Event, state: Snapshot, live: Instance) -> Notice:
    session = event.session or ""
    moment = event.carries_on_at if isinstance(event, events.SessionFailed) else None
    notice = _with_claim(notice, claims.CarriesOnAt(session, moment) if moment else claims.HasFailed(session))
    notice = replace(notice, on_click=commands.Focus(live.key, session))
    trees = (tree for tree in build_trees(live.sessions) if tree.id == session)
    if not (offers := [row for tree in trees for row in waits.carry_on_rows(state, tree, live)]):
        return notice
    harmless = [row for row in offers if row.label == waits.ANOTHER_MODEL]
    buttons = [*harmless, *(row for row in offers if row not in harmless)]
    if len(buttons) < _MAX_BUTTONS_ON_GNOME:
        buttons.insert(0, item(instances.go_label(live), notice.on_click))
    picture: IconState = "working" if views.carries_on_at(state, session) else "attention"
    return replace(notice, buttons=tuple(buttons), picture=picture)


def _for_message(event: Event, state: Snapshot) -> Notice:
    who = Teammate(event.team or "", event.name or "")
    show, name = clicks.show_messages(key_of(who.team, who.name)), short(teammate_name(who), 36)
    text = clip(one_line(without_marks(event.text)), _REPLY_LIMIT)
    if claims.holds(claims.PlanWaits(who), state):
        notice = plain(f"{name} has a plan for you", text, on_click=show)
        return replace(_with_claim(notice, claims.PlanWaits(who)), buttons=(item("Review…", show),))
    notice = plain(f"{name} reports", text, on_click=show)
    return replace(notice, picture="healthy", claims=frozenset([claims.HasUnreadMail(who)]))


def _has_reported_in_that_turn(event: events.SessionFinished, state: Snapshot) -> bool:
    """Whether a teammate sent a message in the turn that has finished, which makes a second notice needless."""
    mail = views.mail_from(state, Teammate(event.team or "", event.name or ""))
    began = event.moment - (event.seconds or 0)
    return bool(state.settings.notifications.teammate_message and mail and (mail.time or 0) >= began)


def _for_finish(event: events.SessionFinished, state: Snapshot, live: Instance | None) -> Notice:
    """The notice for a finished turn. A collapsed banner shows one line, so a risky call or the reply comes first."""
    session, result = event.session or "", views.unread(state, event.session or "")
    risky = [short(risky_line(each), 100) for each in result.risky[:1]] if result else []
    reply = clip(one_line(without_marks(event.reply or "")), _REPLY_LIMIT - len("".join(risky)) // 2)
    lines = filter(None, (*risky, reply, turn_facts(event.seconds, event.files_changed)))
    claim = claims.HasUnreadResult(session) if result or not live else claims.HasFinished(live.key, session)
    notice = replace(
        plain(_title(event), "", on_click=clicks.show(session)),
        body=clip("\n".join(lines), BODY_LIMIT),
        picture="attention" if risky else "healthy",
        claims=frozenset([claim]),
    )
    # The click then opens the window. A 2.x terminal may be showing any of its server's sessions.
    if not live or risky or live.generation.terminal_is_client:
        return notice
    return replace(notice, on_click=commands.Focus(live.key, session))


def _for_a_hint(notice: Notice, event: events.RiskyAction | events.FilesCollide) -> Notice:
    session = event.session or ""
    if isinstance(event, events.FilesCollide):
        session = session or next(iter(event.sessions), "")
        more = item("Changes…", clicks.show_changes(session))
    else:
        more = item("Rescue files…", commands.OpenWindow("agents", session, view="rescue"))
    show = clicks.show(session)
    return replace(notice, picture="attention", on_click=show, buttons=(item("Review…", show), more))


def _for_a_conflict(notice: Notice, event: events.WorkConflicts, state: Snapshot) -> Notice:
    who = Teammate(event.team or "", event.name or "")
    tree, show = views.worktree_of(state, who), clicks.show_changes(key_of(who.team, who.name))
    task = tree.task if tree and not state.settings.sessions.private else ""  # it is the start of a prompt
    notice = _with_claim(notice, claims.Conflicts(who, event.files))
    title = clip(_title(event, task=task), TITLE_LIMIT)
    return replace(notice, title=title, on_click=show, buttons=(item("Changes…", show),))


def _for_loop(notice: Notice, event: events.SessionLooping, live: Instance) -> Notice:
    session = event.session or ""
    notice = replace(notice, picture="attention", on_click=commands.Focus(live.key, session))
    if event.stopping:
        return notice  # it is all that tells of the stop, so it stays
    stop = [item("Stop this turn", commands.Abort(session))] if live.sight == "stream" else []
    buttons = (item(instances.go_label(live), notice.on_click), *stop)
    return replace(_with_claim(notice, claims.IsLooping(live.key, session)), buttons=buttons)


def _for_exit(notice: Notice, event: Event, state: Snapshot) -> Notice:
    ended = next((each for each in reversed(views.ends_to_show(state)) if each.instance.key == event.instance), None)
    if not ended:
        if isinstance(event, events.RecoveryGaveUp):
            return replace(notice, urgency="critical", picture="down")
        return replace(notice, urgency="brief", picture="off")
    if not event.team and (task := instances.task_of(state, ended)) != UNTITLED:
        notice = replace(notice, title=clip(_title(event, task=task_of(event) or task), TITLE_LIMIT))
    key, resume = ended.instance.key, bool(views.interrupted_by(state, ended))
    details = clicks.show_report(key, ended.instance.target) if ended.deserves_a_report else clicks.SHOW_ACTIVITY
    buttons = [item("Details", details)]
    if views.can_be_restarted(ended.instance):
        buttons.append(instances.restart_row(ended.instance, "Restart and resume" if resume else "Restart", resume))
    buttons.append(item("Dismiss", commands.Dismiss(key)))
    notice = replace(_with_claim(notice, claims.IsDead(key)), buttons=tuple(buttons), on_click=details)
    is_alarm = ended.alarm == "down" and not isinstance(event, events.SessionInterrupted)
    return replace(notice, urgency="critical", picture="down") if is_alarm else notice


def _for_request(notice: Notice, event: events.Asked, state: Snapshot) -> Notice | None:
    if not (found := views.find_request(state, event.request)):
        return None
    instance, tree, request = found
    if tree.requests[1:]:
        return _for_several_requests(event, instance, tree)
    words = _words_for(request)
    # The event's text has also lost the secrets that only its instance's environment shows to be such.
    is_masked = redact(words) != words or event.text.count(MASK) > request.text.count(MASK)
    notice = replace(
        _with_claim(notice, claims.RequestWaits(instance.key, request.session, request.id)),
        body=notice.body if is_masked else clip(words, BODY_LIMIT),
        on_click=_click_action_for(request, instance, tree, state),
    )
    if request.answerable and (is_masked or (request.questions and notice.body != words)):
        # Nothing may be chosen beside what is not the whole.
        review = item("Answer…" if request.questions else "Review…", clicks.show(request.id))
        return replace(notice, buttons=(review, item("Reject", commands.Decide(request.id, "reject"))))
    full, small = (_with_buttons(notice, request, instance, room) for room in (_MAX_BUTTONS, _MAX_BUTTONS_ON_GNOME))
    return full if full == small else replace(full, smaller=small)


def _for_several_requests(event: events.Asked, instance: Instance, tree: SessionTree) -> Notice:
    """The one notice for all of an agent's requests. It quotes only the event, whose text is fully masked."""
    waiting, show = tree.requests, clicks.show(tree.requests[0].id)
    notice = plain(_title(event, f"made {len(waiting)} requests"), "", on_click=show)
    return replace(
        notice,
        body=f"{short(event.text, 100)}\n(and {len(waiting) - 1} more)",
        picture="attention",
        buttons=tuple(requests.choices_for_several(waiting)),
        claims=frozenset(claims.RequestWaits(instance.key, each.session, each.id) for each in waiting),
    )


def _words_for(request: Request) -> str:
    options = [requests.option_text(each, label) for each in request.questions[:1] for label in each.descriptions]
    return "\n".join(one_line(text[:2000]) for text in (requests.wording(request), *options))


def _click_action_for(request: Request, instance: Instance, tree: SessionTree, state: Snapshot) -> Action:
    """What a click on a request does: go to its terminal, or else the window, as a new viewer would not show it."""
    is_a_far_terminal = instance.kind == "tui" and far_machine_of(instance.key)
    has_window = instance.teammate or is_a_far_terminal or views.windowed_pids(state, instance, tree.info.directory)
    return commands.Focus(instance.key, tree.id) if has_window or not request.answerable else clicks.show(request.id)


def _with_buttons(notice: Notice, request: Request, instance: Instance, room: int) -> Notice:
    choices = {row.key: row for row in requests.choices(request)}
    for_good = choices.pop(requests.permanent_key(request), None)
    offered = {row.action: _as_a_button(row) for row in choices.values() if row.action}
    review = offered.pop(clicks.show(request.id), None)
    always = offered.pop(commands.Decide(request.id, "always"), None)
    first = "Review…" if notice.on_click == clicks.show(request.id) else instances.go_label(instance)
    buttons = [review or item(first, notice.on_click), *offered.values()]
    if request.questions and len(buttons) > room:
        # All of the options or none. Reject, which is the last, may go.
        answer = item("Answer…", clicks.show(request.id))
        buttons = buttons[:-1] if len(buttons) == room + 1 else [answer, buttons[-1]]
    if for_good and len(buttons) < room:
        buttons.append(for_good)
    if always and len(buttons) < room:
        buttons.append(Row(always.key, "Always allow", always.action))
        notice = replace(notice, body=f"{notice.body}\nAlways allow covers: {requests.always_covers(request)}")
    return replace(notice, buttons=tuple(buttons))


def _as_a_button(row: Row) -> Row:
    """Turn a menu row into a button. An option keeps only its label, since its description is in the body."""
    return item(row.action.answers[0][0], row.action) if isinstance(row.action, commands.Answer) else row
