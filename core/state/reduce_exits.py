"""The reducer for an instance's end, and for the instance that takes its place."""

from msgspec.structs import replace

from ..base.redact import redact
from ..base.text import count, megabytes
from . import observations as seen
from .endings import Ending
from .events import describe, make_event
from .model import SCRIPTED_KINDS, SERVER_KINDS, Ended, Event, EventName, Instance, Interrupted, SessionInfo, Snapshot
from .trees import fold

_ENDED_KEPT = 50
_RESTART_SECONDS = 60
_START_SECONDS = 20
_INTERRUPTED_KEPT = 500
_EVENTS = {
    "NormalExit": EventName.STOPPED,
    "Unknown": EventName.STOPPED,
    "Crash": EventName.CRASHED,
    "Signal": EventName.KILLED,
}


def reduce_exit(state: Snapshot, instance: Instance, exited: seen.Exited, now: float) -> tuple[Snapshot, list[Event]]:
    instance = replace(instance, rss_bytes=exited.rss_bytes or instance.rss_bytes)
    state = replace(state, instances={key: each for key, each in state.instances.items() if key != instance.key})
    ending = exited.ending
    is_routine = ending.is_logoff or (instance.supervisor == "parent" and not ending.is_violent)
    intent = exited.intent or ("stop" if is_routine else None)
    if intent == "sleep":
        return state, []
    scripted = instance.kind in SCRIPTED_KINDS
    cut_off = [] if scripted or intent == "stop" else [t for t in fold(instance.sessions) if t.is_active]

    ended = Ended(instance, ending, now, intent, never_got_going=not intent and _was_mistyped(instance, ending, now))
    # A script's own exit code is its own business; a signal that ended it is not.
    if not intent and ending.is_violent and not (scripted and ending.signal is None) and not ended.never_got_going:
        ended = replace(ended, alarm="down")
    elif not intent and ending.reason == "Unknown" and (cut_off or instance.kind in SERVER_KINDS):
        ended = replace(ended, alarm="attention")

    events = [_exit_event(ended, len(cut_off))]
    for tree in cut_off:
        about = {"session": tree.id, "title": tree.title, "directory": tree.info.directory}
        events.append(make_event(EventName.SESSION_INTERRUPTED, instance, now, text=tree.title, **about))
    cut_off_ids = {tree.id for tree in cut_off}
    interrupted = [each for each in state.interrupted if each.id not in cut_off_ids] + [
        Interrupted(
            tree.id, _fit_to_store(tree.info), now, instance.key, instance.pid, instance.version, instance.teammate
        )
        for tree in cut_off
    ]
    return replace(
        state, ended=_remembered([*state.ended, ended]), interrupted=tuple(interrupted[-_INTERRUPTED_KEPT:])
    ), events


def _fit_to_store(info: SessionInfo) -> SessionInfo:
    return replace(info, title=info.title and redact(info.title))


def _was_mistyped(instance: Instance, ending: Ending, now: float) -> bool:
    has_got_going = instance.sessions or instance.url or instance.sight in ("log", "stream")
    is_young = now - instance.started < _START_SECONDS
    return instance.may_be_mistyped and ending.exit_code == 1 and is_young and not has_got_going


def _remembered(ended: list[Ended]) -> tuple[Ended, ...]:
    if len(ended) > _ENDED_KEPT:
        # A script's many quiet exits must not push a crash out before the user has seen it.
        ended.remove(next((each for each in ended[:-1] if not each.alarm), ended[0]))
    return tuple(ended)


def _exit_event(ended: Ended, cut_off: int) -> Event:
    instance, ending = ended.instance, ended.ending
    how = ending.long
    if ended.intent:
        how = "was stopped as asked"
    elif ended.never_got_going:
        how = "refused to start (exit code 1)"
    elif cut_off and ending.reason == "NormalExit":
        how = "ended without finishing" if instance.teammate else "ended while working"
    text = f"{describe(instance)} {how}."
    if ending.forced and instance.rss_bytes and not ended.intent:
        text += f" It last used {megabytes(instance.rss_bytes)}."
    if cut_off:
        text += f" {count(cut_off, 'session')} interrupted."
    return make_event(
        EventName.TEAMMATE_ENDED if instance.teammate else _EVENTS[ending.reason],
        instance,
        ended.time,
        reason=ending.reason,
        exit_code=ending.exit_code,
        signal=ending.signal,
        forced=ending.forced,
        oom=ending.oom or None,
        ambiguous=ending.ambiguous or None,
        requested=bool(ended.intent) or None,
        at_start=ended.never_got_going or None,
        rss_bytes=instance.rss_bytes,
        text=text,
    )


def reduce_succession(state: Snapshot, new: Instance, now: float) -> tuple[Snapshot, list[Event]]:
    """A new instance of the same kind in the same folder clears the alarm of one that died."""
    candidates = [each for each in state.ended if not each.successor and _same_place(each.instance, new)]
    if not candidates:
        return state, []

    def likelihood(each: Ended) -> tuple[bool, ...]:
        is_being_restarted = each.intent == "restart" and now - each.time < _RESTART_SECONDS
        return is_being_restarted, bool(each.alarm), each.instance.command_hash == new.command_hash

    old = max(reversed(candidates), key=likelihood)
    state = replace(
        state,
        ended=tuple(replace(old, alarm=None, successor=new.key) if e is old else e for e in state.ended),
        interrupted=tuple(
            replace(each, host_key=new.key) if old.instance.key in (each.instance_key, each.host_key) else each
            for each in state.interrupted
        ),
    )
    if old.alarm and new.supervisor and new.supervisor == old.instance.supervisor:
        text = f"{describe(new)} was started again by its supervisor."
        return state, [make_event(EventName.RESTARTED, new, now, text=text)]
    return state, []


def _same_place(old: Instance, new: Instance) -> bool:
    if old.supervisor == new.supervisor == "service":
        return True  # there is one for each user, in the folder of whichever terminal started it
    same_address = old.kind != "remote" or old.key == new.key
    return same_address and old.place == new.place
