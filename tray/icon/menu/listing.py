"""The list in the middle of the menu: which entries get a row, in what order, and no two alike."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ....core.base.problems import Problem
from ....core.base.text import clip, count, megabytes
from ....core.service import commands
from ....core.state import views
from ....core.state.model import Snapshot
from . import clicks, instances, sessions, teammates
from .rows import LABEL_LIMIT, Entry, Rank, Row, item, joined, label, note, paragraph, short, submenu

# On GNOME a row takes 37 pixels, the menu does not scroll, and a submenu unfolds in the height that is left.
ROOM = 6
_PAGE = 12


def list_rows(state: Snapshot, moved_up: str | None) -> list[Row]:
    entries = _told_apart(sorted(_entries(state), key=lambda entry: (entry.rank, entry.waits_since)))
    if len(entries) <= ROOM:
        return list(map(_row, entries))
    shown, rest = entries[: ROOM - 1], entries[ROOM - 1 :]
    place = next((number for number, entry in enumerate(rest) if entry.key == moved_up), None)
    start = (place or 0) // _PAGE * _PAGE
    listed, following = rest[start : start + _PAGE], rest[start + _PAGE : start + _PAGE + 1] or rest[:1]
    if place is not None:
        listed = [shown[-1], *(entry for entry in listed if entry.key != moved_up)]
        shown[-1] = rest[place]
    waiting = sum(entry.rank == Rank.WAITING for entry in rest)
    more = submenu(
        "more",
        joined(f"{len(rest)} more", f"{waiting} waiting" if waiting else ""),
        [note("how", "Choose one to move it up into the menu")],
        [item(entry.label, clicks.MoveUp(entry.key)) for entry in listed],
        [item("List the next ones", clicks.MoveUp(following[0].key))] if len(rest) > _PAGE else [],
    )
    return [*map(_row, shown), more]


def _row(entry: Entry) -> Row:
    return submenu(entry.key, entry.label, *entry.groups())


def _entries(state: Snapshot) -> Iterator[Entry]:
    members, ends = {member.teammate for member in state.members}, views.notable_ends(state)
    explained = {session.id for each in ends for session in views.interrupted_by(state, each)}
    apart = (each for each in reversed(ends) if each.instance.teammate not in members and not each.is_offered)
    yield from (instances.ended_entry(state, each) for each in apart)
    if views.offered(state):
        yield instances.offer_entry(state)
    for source, problems in state.problems.items():
        yield from (_problem_entry(source, number, problem) for number, problem in enumerate(problems))
    for session in views.unhosted(state):
        if session.id not in explained and session.teammate not in members:
            yield sessions.orphan_entry(session)
    yield from sessions.live_entries(state)
    yield from (sessions.result_entry(each) for each in views.unhosted_results(state) if each.teammate not in members)
    last_ends = {each.instance.teammate: each for each in ends}
    yield from (teammates.member_entry(state, each, last_ends.get(each.teammate)) for each in state.members)
    if state.leftovers:
        yield _leftovers_entry(state)


def _told_apart(entries: Sequence[Entry]) -> list[Entry]:
    entries = [replace(entry, label=label(entry.label)) for entry in entries]
    with_label = Counter(entry.label for entry in entries)
    with_mark = Counter((entry.label, mark) for entry in entries for mark in entry.marks)
    told_apart: dict[str, Entry] = {}
    for entry in entries:
        telling = [mark for mark in entry.marks if mark and with_mark[entry.label, mark] < with_label[entry.label]]
        rarest = min(telling, key=lambda mark: with_mark[entry.label, mark], default="")
        text = marked = _with_ending(entry.label, rarest) if rarest else entry.label
        numbers = itertools.count(2)
        while text in told_apart:
            text = _with_ending(marked, f"no. {next(numbers)}")
        told_apart[text] = replace(entry, label=text)
    return list(told_apart.values())


def _with_ending(text: str, ending: str) -> str:
    return joined(clip(text, LABEL_LIMIT - 2 * len(ending) - 3), ending)


def _problem_entry(source: str, number: int, problem: Problem) -> Entry:
    heading, remedies = "Problem", []
    if problem.remedy == "edit_settings":
        heading, remedies = "Settings", [item("Settings…", commands.EditSettings())]
    elif problem.remedy == "dismiss":
        remedies = [item("Dismiss", commands.Dismiss(source))]
    text = f"{heading}: {short(problem.gist or problem.text, 50)}"
    return Entry(f"problem {source} {number}", Rank.PROBLEM, text, lambda: (paragraph("text", problem.text), remedies))


def _leftovers_entry(state: Snapshot) -> Entry:
    largest = sorted(state.leftovers, key=lambda left: -left.rss_bytes)
    each = [
        note(
            left.process.key,
            joined(short(left.name), f"PID {left.process.pid}", megabytes(left.rss_bytes), left.project),
        )
        for left in largest[:_PAGE]
    ]
    if largest[_PAGE:]:
        each.append(note("rest", "`opencode-tray status` lists them all"))
    size = megabytes(sum(left.rss_bytes for left in largest))
    text = joined(f"{count(len(largest), 'process', 'processes')} left behind", size)
    return Entry("leftovers", Rank.WORKING, text, lambda: ([item("End them", commands.CleanUp())], each))
