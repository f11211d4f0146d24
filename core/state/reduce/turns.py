"""The reducer for sessions that have been read. Its events come from comparing their old and new states."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from ...base.text import clip
from ..messages import observations
from ..model import NOT_KNOWN, SCRIPTED_KINDS, Cursor, Instance, Interrupted, Session, Snapshot, events
from ..model.events import Event, about
from ..model.session_trees import SessionTree, build_tree, build_trees, families, root_of
from ..model.worth_a_look import RiskyCall
from ..views import on_machine
from .collisions import reduce_collisions, with_edits_told_to_others, without_collisions, without_others_edits
from .notes import is_a_note
from .requests import with_past_requests
from .results import result_of, with_result, with_result_updated, without_result
from .risky_calls import marks_of, tell_of_risky_calls, with_marks_seen
from .sessions import since_of, take_from_other_instances, tidied, with_tray_state_kept
from .waits import follow_wait, reduce_failure, with_own_waits_heeded, without_wait

_REPLY_IN_AN_EVENT = 500
_REPORTED_KEPT = 500
_INTERRUPTED_KEPT = 500


def reduce_turns(
    state: Snapshot, instance: Instance, report: observations.SessionsRead, now: float
) -> tuple[Snapshot, list[Event]]:
    before = dict(instance.sessions)
    listed = (each for host in on_machine(state, instance.machine) for each in host.sessions.values())
    others = (*listed, *report.sessions) if any(each.work.snapshot_files for each in report.sessions) else ()
    report = replace(report, sessions=tuple(without_others_edits(each, others) for each in report.sessions))
    for root in {each.id for each in report.sessions if not each.info.parent and each.id not in before}:
        if not report.ran_here and any(root in each.sessions for each in state.instances.values()):
            return state, []
        state, family = take_from_other_instances(state, instance.key, root)
        before.update(family)
    after = {name: each for name, each in before.items() if not report.gone or root_of(before, name) not in report.gone}
    for each in report.sessions:
        after[each.id] = with_tray_state_kept(_marked(each, ()), before.get(each.id), state, now)
    for name in report.gone:
        after.pop(name, None)
        state = _without_interrupted(without_collisions(without_result(state, name), name), name)
        state = without_wait(state, name)

    raised: list[Event] = []
    old_families, new_families = families(before), families(after)
    for root in dict.fromkeys(root_of(after, each.id) for each in report.sessions if each.id in after):
        old = build_tree(before[root], old_families[root]) if root in old_families else None
        subagents = [each for each in new_families[root] if each.id != root]
        calls = [call for each in report.sessions for call in each.work.risky if root_of(after, each.id) == root]
        tree = build_tree(after[root], [after[root], *subagents])
        state, told = tell_of_risky_calls(state, instance, tree, calls if report.ran_here else (), now)
        raised += told
        marks = marks_of(state, tree, old.work.risky if old else (), calls)
        after[root] = _marked(after[root], marks)
        for turn in [_marked(each, marks) for each in report.sessions if each.id == root and not each.info.parent]:
            state, told = follow_wait(state, instance, turn, now)
            raised += told
            is_news = report.ran_here and _is_news(turn, before.get(root), state.cursor)
            if is_news:
                state, told = _report_turn(turn, build_tree(turn, [turn, *subagents]), state, instance, now)
                raised += told
            stands = is_news or (root in before and before[root].activity == "failed")
            if turn.activity == "failed" and not stands and turn.work.ended == after[root].work.ended:
                after[root] = replace(after[root], activity="idle", trouble="")  # it is old, or was dismissed
        tree = build_tree(after[root], [after[root], *subagents])
        after[root] = replace(after[root], since=since_of(old, tree, now))
        state = _without_stale_interruption(with_result_updated(state, tree, instance.key), after[root])
        waiting = {each.id for each in tree.requests}
        state = with_past_requests(state, (each for each in (old.requests if old else ()) if each.id not in waiting))
        raised += _new_trouble_events(old, tree, state, instance, now)
    instance = replace(instance, sessions=tidied(after, {each.session for each in state.results}))
    edited = {root_of(after, each.id) for each in report.sessions if _has_new_edits(after.get(each.id), before)}
    state, told = reduce_collisions(state.with_instance(instance), instance.key, edited, now)
    state = with_edits_told_to_others(state, instance.key) if edited else state
    return with_own_waits_heeded(state), raised + told


def _marked(session: Session, marks: tuple[RiskyCall, ...]) -> Session:
    return session if session.work.risky == marks else replace(session, work=replace(session.work, risky=marks))


def _has_new_edits(session: Session | None, before: Mapping[str, Session]) -> bool:
    return bool(session and session.work.edits != before.get(session.id, Session(session.id)).work.edits)


def _is_news(turn: Session, old: Session | None, cursor: Cursor) -> bool:
    """Whether a turn has ended and is still to be reported."""
    if not turn.ending or not (ended := turn.work.ended):
        return False
    # A turn that we saw running is news whatever its time, since a server's clock need not be ours.
    was_followed = old and old.is_active and not old.work.is_housekeeping and old.work.began <= ended
    return ended > cursor.of(turn.id) or bool(was_followed and turn.id not in cursor.sessions)


def _report_turn(
    turn: Session, tree: SessionTree, state: Snapshot, instance: Instance, now: float
) -> tuple[Snapshot, list[Event]]:
    ended = turn.work.ended or now
    if turn.ending == "stopped":  # it may yet prove to have been cut off
        return with_turn_reported(state, turn.id, max(turn.work.began, state.cursor.sessions.get(turn.id, 0))), []
    state, moment = with_turn_reported(state, turn.id, ended), min(ended, now)
    if turn.ending == "cut_off":
        state, event = with_session_interrupted(state, instance, tree, moment, host_key=instance.key)
        return state, [event]
    if turn.ending == "failed":
        tree = replace(tree, trouble=turn.trouble)  # a subagent may still be at work
        return reduce_failure(state, instance, tree, _was_run_by_a_script(tree, state, instance), now)
    result = result_of(tree, instance)
    if _was_run_by_a_script(tree, state, instance):  # its caller has the reply, and there is no terminal to go to
        state = with_marks_seen(state, [tree.id])
    else:
        state = with_result(state, result)
    reply = None if state.settings.sessions.private else clip(result.reply, _REPLY_IN_AN_EVENT)
    return state, [events.SessionFinished(reply, result.seconds, result.files_changed, **about(instance, moment, tree))]


def with_turn_reported(state: Snapshot, session: str, ended: float) -> Snapshot:
    start, told = state.cursor.start, dict(state.cursor.sessions)
    told.pop(session, None)
    told[session] = ended
    if len(told) > _REPORTED_KEPT and len(sessions := [key for key in told if not is_a_note(key)]) > _REPORTED_KEPT:
        start = max(start or 0.0, told.pop(sessions[0]))
    return replace(state, cursor=Cursor(start, told))


def with_session_interrupted(
    state: Snapshot,
    instance: Instance,
    tree: SessionTree,
    moment: float,
    host_key: str | None = None,
    unwatched: bool = False,
) -> tuple[Snapshot, Event]:
    new = Interrupted(
        id=tree.id,
        info=tree.info,
        time=moment,
        instance_key=instance.key,
        pid=instance.pid,
        version=instance.version,
        teammate=instance.teammate,
        host_key=host_key,
        prompt=tree.work.prompt,
        confinement=instance.confinement if instance.process else NOT_KNOWN,
        turn_began=tree.work.began,
    )
    kept = (*_without_interrupted(state, tree.id).interrupted, new)[-_INTERRUPTED_KEPT:]
    return replace(state, interrupted=kept), interruption(instance, tree, moment, unwatched)


def interruption(instance: Instance, tree: SessionTree, moment: float, unwatched: bool) -> Event:
    seconds = round(moment - tree.work.began, 1) if 0 < tree.work.began < moment and not unwatched else None
    return events.SessionInterrupted(unwatched, seconds, **about(instance, moment, tree))


def _without_interrupted(state: Snapshot, session: str) -> Snapshot:
    return replace(state, interrupted=tuple(each for each in state.interrupted if each.id != session))


def _without_stale_interruption(state: Snapshot, session: Session) -> Snapshot:
    """Drop a session from the interrupted ones if it is at work again, or has been since."""
    for each in (each for each in state.interrupted if each.id == session.id):
        has_ended_since = session.ending != "cut_off" and (session.work.ended or 0) > each.time
        # A process that did not run the open turn shows the one before, whose finish says nothing of it.
        had_finished = session.ending == "finished" and (session.work.ended or 0) >= each.turn_began
        if (session.is_active and not session.work.is_housekeeping) or has_ended_since or had_finished:
            return _without_interrupted(state, session.id)
    return state


def _was_run_by_a_script(tree: SessionTree, state: Snapshot, instance: Instance) -> bool:
    """Whether a script or an editor ran this turn, and so has its reply."""
    if instance.kind in SCRIPTED_KINDS:
        return True
    if instance.supervisor not in ("service", "parent"):
        return False
    # On 2.x a server runs the turn of `opencode run`: the first to begin in its folder after the script has started.
    began, folder = tree.work.began, tree.info.directory
    ended = (each.instance for each in state.ended if each.time >= began)
    running = [each for each in (*state.instances.values(), *ended) if each.machine == instance.machine]
    starts = [
        each.started
        for each in running
        if each.kind == "run"
        and each.directory == folder
        and each.started <= began
        and instance.generation.has_a_service
    ]
    rivals = [
        each
        for host in (running if starts else ())
        for each in build_trees(host.sessions)
        if each.id != tree.id and each.info.directory == folder and min(starts) <= each.work.began < began
    ]
    return len(rivals) < len(starts)


def _new_trouble_events(
    old: SessionTree | None, tree: SessionTree, state: Snapshot, instance: Instance, now: float
) -> Iterator[Event]:
    """Yield an event for each request, retry, stall or loop that `old` did not have."""
    if not tree.loop and tree.state in ("idle", "working"):  # as is usual
        return
    known, subject = {request.id for request in old.requests} if old else set(), about(instance, now, tree)
    for request in (each for each in tree.requests if each.id not in known):
        yield (events.QuestionAsked if request.questions else events.PermissionAsked)(
            request.id, **subject, text=request.text
        )
    was = {each.activity for each in old.family} if old else set()
    troubled = {each.activity: each for each in reversed(tree.family) if each.activity not in was}
    if retrying := troubled.get("retrying"):
        yield events.SessionRetrying(retrying.trouble, retrying.retry_at, **subject)
    if stalled := troubled.get("stalled"):
        yield events.SessionStalled(**subject, text=stalled.trouble)
    if tree.loop and not (old and old.loop):
        settings = state.settings.sessions
        stopping = instance.sight == "stream" if settings.stop_loops else None
        yield events.SessionLooping(tree.loop, settings.loop_repeats, stopping, **subject)
