"""The teams on disk as the monitor shows them, read again only when a folder has changed."""

import time
from collections.abc import Sequence

from ..base.errors import TrayError, explain
from ..base.files import change_stamp
from ..base.problems import Problem
from ..state import observations as seen
from ..state.model import Member, Teammate
from ..state.team_records import RosterEntry
from ..teams import records, roster, store
from .engine import Engine

# A second change can share a timestamp with the first, so a fresh stamp is not trusted.
_SETTLE_NANOSECONDS = 2_000_000_000


def read_members(known: Sequence[Member] = ()) -> tuple[list[Member], list[Problem]]:
    """Unreadable is not the same as removed, so what cannot be read stays as it is in `known`."""
    members, problems = [], []
    for team in roster.team_names():
        try:
            entries = roster.teammates(roster.read(team))
        except (TrayError, OSError) as error:
            problems.append(Problem(explain(error)))
            members += [each for each in known if each.teammate.team == team]
            continue
        for entry in entries:
            who = Teammate(team, entry["name"])
            try:
                members.append(_member(who, entry))
            except (TrayError, OSError) as error:
                problems.append(Problem(explain(error)))
                members.append(next((each for each in known if each.teammate == who), _without_a_record(who, entry)))
    return members, problems


def _member(who: Teammate, entry: RosterEntry) -> Member:
    if record := records.load(who.team, who.name):
        viewer = record.window.process if record.window else None
        return Member(who, record.backend, record.directory, record.present_phase, record.process, record.role, viewer)
    return _without_a_record(who, entry)


def _without_a_record(who: Teammate, entry: RosterEntry) -> Member:
    return Member(who, str(entry.get("backendType")), str(entry.get("cwd")), "foreign")


class TeamFiles:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._watched = [str(store.teams_dir())]
        self._stamps: object = None
        self._running: object = None  # a teammate can end without touching a file
        self._shown: object = ([], [])

    def poll(self) -> None:
        stamps = [change_stamp(path) for path in self._watched]
        running = self._engine.snapshot.instances.keys()
        if stamps == self._stamps and running == self._running:
            return
        self._running = running
        folders = [path for path in store.teams_dir().glob("*") if path.is_dir()]
        self._watched[1:] = [str(path / name) for path in folders for name in ("config.json", "tray")]
        members, problems = found = read_members(self._engine.snapshot.members)
        is_fresh = any(stamp and abs(time.time_ns() - stamp[0]) < _SETTLE_NANOSECONDS for stamp in stamps)
        self._stamps = None if is_fresh or problems or any(each.phase == "starting" for each in members) else stamps
        if found != self._shown:
            self._shown = found
            self._engine.post(seen.MembersRead(tuple(members)))
            self._engine.report("teams", *problems)
