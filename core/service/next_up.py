"""Going to whatever most needs the user."""

import contextlib

from ..base.errors import TrayError
from ..recovery import report
from ..state import observations as seen
from ..state import outcomes, team_views, views
from ..state.events import describe
from ..state.model import Bookmark, Ended, Instance, Request, Result, Snapshot, Teammate
from ..state.trees import Tree
from ..teams import lead_mail
from ..watch.engine import Engine
from .focus import ON_ANOTHER_SESSION, focus


def go_to_the_next(engine: Engine) -> outcomes.AnyOutcome:
    state = engine.settled()
    if waiting := views.open_requests(state):
        instance, tree, request = min(waiting, key=lambda each: (each[1].since, each[2].first_seen))
        return (
            focus(engine, instance, tree.id)
            if _shows(state, instance, tree, request)
            else outcomes.RequestToReview(request)
        )
    for plan in team_views.plans_for_the_user(state):
        return outcomes.TeammateToRead(plan.teammate.team, plan.teammate.name, plan.text, is_a_plan=True)
    if crash := next((each for each in state.ended if each.alarm and not each.was_visited), None):
        engine.post(seen.Visited(crash.instance.key))
        engine.settled()
        return _report_of(crash)
    for mail in team_views.unread_mail(state):
        mark_mail_seen(engine, mail.teammate, mail.latest)
        return outcomes.TeammateToRead(mail.teammate.team, mail.teammate.name, mail.text, is_a_plan=False)
    if state.results:
        return _go_to_result(engine, state.results[0])
    for instance, tree in views.all_trees(state):
        if tree.state in ("failed", "stalled") or tree.has_a_loop_to_heed:
            return focus(engine, instance, tree.id)
    return outcomes.NothingWaits()


def mark_mail_seen(engine: Engine, who: Teammate, up_to: Bookmark) -> None:
    """On disk, where a command finds it with no tray. The snapshot does not wait for the next look at that."""
    lead_mail.mark_seen(who, up_to)
    engine.post(seen.MailSeen(who, up_to))
    engine.settled()


def _shows(state: Snapshot, instance: Instance, tree: Tree, request: Request) -> bool:
    has_a_window = instance.teammate or views.windowed_pids(state, instance, tree.info.directory)
    return bool(has_a_window or not request.answerable or not instance.generation.viewer_misses_waiting_requests)


def _report_of(crash: Ended) -> outcomes.CrashReport:
    try:
        return outcomes.CrashReport(report.latest(crash.instance.pid).read_text(encoding="utf-8"), crash.instance.key)
    except (TrayError, OSError):
        return outcomes.CrashReport(f"{describe(crash.instance)} {crash.ending.long}.", crash.instance.key)


def _go_to_result(engine: Engine, result: Result) -> outcomes.AnyOutcome:
    """Where there is no way to it in a terminal, the reply itself will do."""
    if instance := views.host_of(engine.snapshot, result):
        with contextlib.suppress(TrayError):
            if (outcome := focus(engine, instance, result.session)) != ON_ANOTHER_SESSION:
                return outcome
    engine.post(seen.Seen(result.session))
    engine.settled()
    return outcomes.ResultRead(result)
