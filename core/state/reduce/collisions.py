"""The reducer for sessions that change files side by side: those that both have changed, and whose a change is."""

import zlib
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from ..model import Instance, Session, Snapshot, events
from ..model.events import Event, about
from ..model.session_trees import SessionTree, build_tree, families, root_of
from ..model.worth_a_look import COLLISION_SECONDS, MAX_EDITS, Collision
from ..views import on_machine, windowed_pids
from .notes import with_notes

_COLLISIONS_KEPT, _FILES_IN_AN_EVENT = 50, 50
_DISMISSED = 0.0  # in the place of a note's time


def reduce_collisions(state: Snapshot, key: str, edited: Collection[str], now: float) -> tuple[Snapshot, list[Event]]:
    """Drop the stale collisions, and find those of the root sessions in instance `key` that have just `edited`."""
    if any(each.is_stale(now) for each in state.collisions):
        state = replace(state, collisions=tuple(each for each in state.collisions if not each.is_stale(now)))
    instance, raised = state.instances[key], list[Event]()
    for root, family in families(instance.sessions).items() if edited else ():
        if root not in edited:
            continue
        tree = build_tree(instance.sessions[root], family)
        for other, files in _shared_files(state, instance, tree, now).items():
            state, new = _with_collision(state, (root, other), files)
            if new:
                subject = about(instance, now, tree)
                raised.append(events.FilesCollide((root, other), new[:_FILES_IN_AN_EVENT], **subject))
    return state, raised


def without_collisions(state: Snapshot, session: str | None) -> Snapshot:
    """Drop a session's collisions, or all if `session` is None. Only another file brings one back."""
    if not (gone := [each for each in state.collisions if session in (None, *each.sessions)]):
        return state
    state = replace(state, collisions=tuple(each for each in state.collisions if each not in gone))
    return with_notes(state, {_key(each.sessions, file): _DISMISSED for each in gone for file in each.files})


def without_others_edits(session: Session, others: Iterable[Session]) -> Session:
    """Take from a turn's snapshots the files that another session edited meanwhile, since those show any change."""
    if not (work := session.work).snapshot_files:
        return session
    edits = (edit for other in others if other.id != session.id for edit in other.work.edits.items())
    theirs = {file for file, time in edits if work.began <= time <= (work.ended or time)} & work.snapshot_files
    return replace(session, work=replace(work, snapshot_files=work.snapshot_files - theirs)) if theirs else session


def with_edits_told_to_others(state: Snapshot, key: str) -> Snapshot:
    """Apply `without_others_edits` for an instance's new edits, which may be read after the turns that saw them."""
    editors = (instance := state.instances[key]).sessions.values()
    for host in on_machine(state, instance.machine):
        sessions = {name: without_others_edits(each, editors) for name, each in host.sessions.items()}
        state = state if sessions == host.sessions else state.with_instance(replace(host, sessions=sessions))
    return state


def _shared_files(state: Snapshot, instance: Instance, tree: SessionTree, now: float) -> dict[str, dict[str, float]]:
    """By other root session: the files that both have just changed, with the time of the later edit."""
    own: dict[str, float] = {}
    for file, time in (pair for session in tree.family for pair in session.work.edits.items()):
        own[file] = max(time, own.get(file, 0))
    since = max(now - COLLISION_SECONDS, state.cursor.start or 0)
    shared: dict[str, dict[str, float]] = {}
    for host in on_machine(state, instance.machine):
        for session in host.sessions.values():
            for file in own.keys() & session.work.edits.keys():
                first, last = sorted((own[file], session.work.edits[file]))
                root = root_of(host.sessions, session.id)
                if root != tree.id and last > since and last - first <= COLLISION_SECONDS:
                    shared.setdefault(root, {})[file] = last
    return {root: files for root, files in shared.items() if not _follows_in_one_terminal(state, instance, tree, root)}


def _follows_in_one_terminal(state: Snapshot, instance: Instance, tree: SessionTree, other: str) -> bool:
    """Whether the user has only gone on from one session to the other, which leaves the first listed."""
    if other not in instance.sessions or len(windowed_pids(state, instance, tree.info.directory)) != 1:
        return False
    first, second = sorted((tree.work, instance.sessions[other].work), key=lambda work: work.began)
    return first.ended is not None and first.ended <= second.began


def _with_collision(
    state: Snapshot, sessions: tuple[str, str], files: Mapping[str, float]
) -> tuple[Snapshot, tuple[str, ...]]:
    """Add or renew a pair's collision. Returns the files that were not told of before."""
    told = {file: state.cursor.sessions.get(_key(sessions, file)) for file in sorted(files)[:MAX_EDITS]}
    if not (shown := [file for file in told if told[file] != _DISMISSED]):
        return state, ()
    old = next((each for each in state.collisions if {*each.sessions} == {*sessions}), Collision(sessions, (), 0.0))
    time = max(old.time, *(files[file] for file in shown))
    collision = Collision(old.sessions, tuple(dict.fromkeys((*old.files, *shown)))[-MAX_EDITS:], time)
    kept = (*(each for each in state.collisions if each is not old), collision)[-_COLLISIONS_KEPT:]
    new = tuple(file for file in shown if told[file] is None)
    return with_notes(replace(state, collisions=kept), {_key(sessions, file): files[file] for file in new}), new


def _key(sessions: tuple[str, str], file: str) -> str:
    return f"collision {zlib.crc32(ascii([*sorted(sessions), file]).encode()):08x}"
