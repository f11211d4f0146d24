"""The reducer for an instance's end, and for the instance that takes its place."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from .. import views
from ..messages import observations
from ..model import SCRIPTED_KINDS, SERVER_KINDS, Ended, Instance, Snapshot, events
from ..model.endings import Ending
from ..model.events import Event, about
from ..model.session_trees import SessionTree, build_trees
from ..views import failed_in
from .hosted import judged
from .turns import interruption, with_session_interrupted, with_turn_reported
from .waits import with_waits_after_exit, with_waits_moved

_ENDED_KEPT = 50
_RESTART_SECONDS = 60
_START_SECONDS = 20
_EVENTS: dict[str, type[events.ExitEvent]] = {"Crash": events.OpenCodeCrashed, "Signal": events.OpenCodeKilled}


def reduce_exit(
    state: Snapshot, instance: Instance, exited: observations.Exited, now: float
) -> tuple[Snapshot, list[Event]]:
    instance = replace(instance, rss_bytes=exited.rss_bytes or instance.rss_bytes)
    state = replace(state, instances={key: each for key, each in state.instances.items() if key != instance.key})
    exited = judged(instance, exited)
    if exited.of_its_server:
        instance = replace(instance, kind="desktop_server", supervisor="desktop")
    ending = exited.ending
    intent = exited.intent or ("stop" if ending.is_logoff else None)
    if intent == "sleep":
        return state, []
    scripted = instance.kind in SCRIPTED_KINDS
    in_a_turn = [tree for tree in build_trees(instance.sessions) if tree.is_active and not tree.is_only_a_request]
    cut_off = [] if scripted or intent == "stop" else in_a_turn
    is_spare = _lost_the_race_to_be_the_service(state, instance, now)
    failed_at_start = not intent and (_was_mistyped(instance, ending, now) or (is_spare and not ending.signal))
    ended = Ended(instance, ending, now, intent, failed_at_start=failed_at_start, unwatched=exited.unwatched)
    # A script's own exit code is its own business. On Windows a crash has a code too, but a far larger one.
    is_its_own_code = instance.kind == "run" and not ending.signal and (ending.exit_code or 0) < 256
    if not intent and ending.is_violent and not is_its_own_code and not ended.failed_at_start:
        ended = replace(ended, alarm="down")
    elif not intent and ending.reason == "Unknown" and (cut_off or instance.kind in SERVER_KINDS):
        ended = replace(ended, alarm="down" if instance.teammate else "attention")

    raised = [_exit_event(ended, len(cut_off), _projects_served(state, instance), _failure_of_a_script(state, ended))]
    for tree in in_a_turn:  # its record stays open, and must not be news to the next process that reads it
        state = with_turn_reported(state, tree.id, max(now, tree.work.began))
    for tree in cut_off:
        state, event = with_session_interrupted(state, instance, tree, now, unwatched=exited.unwatched)
        raised.append(event)
    # A private server's turns are cut off by the death of its terminal, and belong to that row and that notice.
    terminal = next((each.instance for each in state.ended if each.alarm and each.instance.key == exited.parent), None)
    if terminal and intent == "stop":
        for tree in in_a_turn:
            state, _ = with_session_interrupted(state, instance, tree, now, host_key=terminal.key)
            raised.append(interruption(terminal, tree, now, exited.unwatched))
    state = replace(with_waits_after_exit(state, ended), ended=_trimmed([*state.ended, ended]))
    if is_spare:  # it may have been taken for the successor
        winner = next(each for each in views.on_machine(state, instance.machine) if each.supervisor == "service")
        moved = (
            replace(each, host_key=winner.key) if each.host_key == instance.key else each for each in state.interrupted
        )
        state = replace(with_waits_moved(state, instance.key, winner.key), interrupted=tuple(moved))
    return state, raised


def _lost_the_race_to_be_the_service(state: Snapshot, instance: Instance, now: float) -> bool:
    """Whether it is a new service beside another. Each open terminal starts a missing one, and all but one exit."""
    has_a_rival = any(each.supervisor == "service" for each in views.on_machine(state, instance.machine))
    return instance.supervisor == "service" and has_a_rival and now - instance.started < 3 * _START_SECONDS


def _projects_served(state: Snapshot, instance: Instance) -> list[str]:
    if instance.supervisor != "service":
        return []
    folders = [tree.info.directory for tree in build_trees(instance.sessions) if tree.is_active]
    folders += [
        each.directory
        for each in views.on_machine(state, instance.machine)
        if each.kind == "tui" and each.generation.terminal_is_client
    ]
    return sorted(set(filter(None, folders)))


def _failure_of_a_script(state: Snapshot, ended: Ended) -> SessionTree | None:
    """The failed turn that made `opencode run` exit with an error. On 2.x that turn ran in a server."""
    script = ended.instance
    if script.kind != "run" or ended.ending.signal or not ended.ending.exit_code:
        return None
    hosts = (script, *views.on_machine(state, script.machine)) if script.generation.terminal_is_client else (script,)
    failed = (tree for host in hosts for tree in build_trees(host.sessions) if tree.state == "failed")
    return next(
        (each for each in failed if each.info.directory == script.directory and each.since > script.started), None
    )


def _was_mistyped(instance: Instance, ending: Ending, now: float) -> bool:
    has_got_going = instance.sessions or instance.url or instance.sight in ("log", "stream")
    is_young = now - instance.started < _START_SECONDS
    return instance.may_be_mistyped and ending.exit_code == 1 and is_young and not has_got_going


def _trimmed(ended: list[Ended]) -> tuple[Ended, ...]:
    if len(ended) > _ENDED_KEPT:
        # A script's many quiet exits must not push a crash out before the user has seen it.
        ended.remove(next((each for each in ended[:-1] if not each.alarm and not each.is_offered), ended[0]))
    return tuple(ended)


def _exit_event(ended: Ended, cut_off: int, projects: Sequence[str], failure: SessionTree | None) -> Event:
    instance, ending = ended.instance, ended.ending
    kind = events.TeammateEnded if instance.teammate else _EVENTS.get(ending.reason, events.OpenCodeStopped)
    return kind(
        **about(instance, ended.time) | {"session": failure.id if failure else None},
        **asdict(ending),
        requested=bool(ended.intent),
        at_start=ended.failed_at_start,
        unwatched=ended.unwatched,
        rss_bytes=instance.rss_bytes,
        interrupted=cut_off,
        projects=tuple(projects),
        failure=failure.trouble if failure else "",
    )


def reduce_succession(state: Snapshot, new: Instance, now: float) -> tuple[Snapshot, list[Event]]:
    """Make a new instance the successor of an ended one of the same kind and folder, and clear that one's alarm."""
    candidates = [each for each in state.ended if not each.successor and _is_in_the_same_slot(each.instance, new)]
    if not candidates:
        return state, []

    def likelihood(each: Ended) -> tuple[float, bool, bool]:
        began = each.restart_began or (each.time if each.intent == "restart" else 0.0)
        latest_restart = began if now - began < _RESTART_SECONDS else 0.0
        return latest_restart, bool(each.alarm) or each.is_offered, each.instance.command_hash == new.command_hash

    old = max(reversed(candidates), key=likelihood)
    is_taken_over = old.alarm or old.is_offered or old.intent == "restart"
    kept = (tree.id for tree in failed_in(old) if is_taken_over or views.wait_of(state, tree.id))
    failed = {session: old.instance.sessions[session] for session in kept}
    state = with_waits_moved(state, old.instance.key, new.key)
    state = replace(
        state.with_instance(replace(new, sessions={**failed, **new.sessions})),
        ended=tuple(
            replace(old, alarm=None, is_offered=False, successor=new.key) if e is old else e for e in state.ended
        ),
        interrupted=tuple(
            replace(each, host_key=new.key) if old.instance.key in (each.instance_key, each.host_key) else each
            for each in state.interrupted
        ),
    )
    is_supervised = new.supervisor not in (None, "parent") and new.supervisor == old.instance.supervisor
    if old.alarm and not old.unwatched and is_supervised:
        return state, [events.OpenCodeRestarted(**about(new, now))]
    return state, []


def _is_in_the_same_slot(old: Instance, new: Instance) -> bool:
    if old.supervisor == new.supervisor == "service":  # a user has one, in the folder of whichever terminal started it
        return old.machine == new.machine
    return old.slot == new.slot


def undo_succession_if_too_old(state: Snapshot, new: Instance) -> Snapshot:
    """Undo a succession if the successor's version, which is learnt late, is too old to open the sessions."""
    ended = next((each for each in state.ended if each.successor == new.key), None)
    if not ended or not 0 < (new.generation.number or 0) < (ended.instance.generation.number or 0):
        return state
    old = ended.instance
    unread = {each.session for each in state.results if each.instance_key == new.key and each.time <= ended.time}
    sessions = {name: each for name, each in new.sessions.items() if name not in (*old.sessions, *unread)}
    return replace(
        state.with_instance(replace(new, sessions=sessions)),
        ended=tuple(replace(each, successor=None) if each is ended else each for each in state.ended),
        results=tuple(replace(e, instance_key=old.key) if e.session in unread else e for e in state.results),
        interrupted=tuple(
            replace(each, host_key=old.key) if each.host_key == new.key else each for each in state.interrupted
        ),
    )
