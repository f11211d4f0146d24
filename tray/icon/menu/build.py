"""The whole menu, and with it everything else that the icon shows."""

import functools
from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from ....core.base.problems import Problem
from ....core.base.text import clip, clock, count, folder_name, megabytes
from ....core.service import commands, team_commands
from ....core.state import views
from ....core.state.events import moment_of, subject_of, verb_of
from ....core.state.model import FOREVER, Snapshot
from ....core.state.roles import ROLES
from ....core.state.status import IconState
from . import clicks, instances
from .clicks import Action
from .requests import request_row
from .rows import Row, folded, item, note, paragraph, separated, short, submenu

_TOOLTIP_LIMIT = 127  # Windows's
_MUTE_CHOICES = {"For 15 minutes": 900, "For an hour": 3600, "For 8 hours": 28_800, "Until I turn them on": FOREVER}


class View(Struct, frozen=True):
    state: IconState
    tooltip: str
    rows: tuple[Row, ...]


def view_of(state: Snapshot, starts_at_login: bool) -> View:
    colour, headline = views.summarize(state)
    muted = " · muted" if state.muted_until else ""
    rows = separated(
        [note("headline", headline + muted), *folded("problems", _problem_rows(state), 4)],
        folded("requests", [request_row(*each) for each in views.open_requests(state)], 6),
        [*folded("instances", _instance_rows(state), 12), *_leftover_rows(state)],
        _launch_rows(state),
        [
            submenu("events", "Recent events", _event_rows(state)),
            submenu("mute", "Mute", _mute_rows(state)),
            item("Start at login", commands.SetStartAtLogin(not starts_at_login), checked=starts_at_login),
            item("Settings…", commands.EditSettings()),
            item("Open log", commands.OpenLog()),
            item("Quit", clicks.Quit()),
        ],
    )
    return View(colour, clip(f"OpenCode: {headline}{muted}", _TOOLTIP_LIMIT), rows)


def _problem_rows(state: Snapshot) -> list[Row]:
    return [
        _problem_row(f"problem {source} {number}", source, problem)
        for source, problems in state.problems.items()
        for number, problem in enumerate(problems)
    ]


def _problem_row(key: str, source: str, problem: Problem) -> Row:
    heading, remedies = "Problem", []
    if problem.remedy == "edit_settings":
        heading, remedies = "Settings", [item("Settings…", commands.EditSettings())]
    elif problem.remedy == "dismiss":
        remedies = [item("Dismiss", commands.Dismiss(source))]
    return submenu(
        key, f"{heading}: {short(problem.gist or problem.text, 50)}", paragraph("text", problem.text), remedies
    )


def _instance_rows(state: Snapshot) -> list[Row]:
    ended = views.notable_ends(state)
    explained = {session.id for each in ended for session in views.interrupted_by(state, each)}
    return [
        *(instances.ended_row(state, each) for each in reversed(ended)),
        *(instances.orphan_row(each) for each in views.unhosted(state) if each.id not in explained),
        *(instances.instance_row(state, each) for each in views.outside_teams(state)),
        *instances.team_rows(state),
    ]


def _leftover_rows(state: Snapshot) -> list[Row]:
    if not state.leftovers:
        return []
    each = [
        note(
            left.process.key,
            f"{short(left.name)} · PID {left.process.pid} · {megabytes(left.rss_bytes)} · {left.project}",
        )
        for left in state.leftovers
    ]
    size = megabytes(sum(left.rss_bytes for left in state.leftovers))
    text = f"{count(len(each), 'process', 'processes')} left behind · {size}"
    return [submenu("leftovers", text, [item("End them", commands.CleanUp())], folded("leftovers", each, 15))]


def _launch_rows(state: Snapshot) -> list[Row]:
    names = Counter(map(folder_name, state.recent_projects))
    projects = {
        path: f"{short(name)} ({path})" if names[name := folder_name(path)] > 1 else name
        for path in state.recent_projects
    }

    def in_each_project(action_for: Callable[[str], Action]) -> list[Row]:
        return [item(name, action_for(path)) for path, name in projects.items()]

    quick = [
        submenu(role, role, in_each_project(functools.partial(team_commands.SpawnInRole, role=role))) for role in ROLES
    ]
    open_desktop, start_at_home = commands.OpenDesktop(), commands.StartServer("~")
    desktop, server = item("Open OpenCode Desktop", open_desktop), item("Start OpenCode server", start_at_home)
    if projects:
        desktop = submenu("desktop", desktop.label, [item("Open", open_desktop)], in_each_project(commands.OpenDesktop))
        server = submenu(
            "server", server.label, in_each_project(commands.StartServer), [item("In my home folder", start_at_home)]
        )
    else:
        quick = [note("none", "No recent project yet: run opencode in one")]
    return [item("New teammate…", clicks.NewTeammate()), submenu("quick", "Quick teammate", quick), desktop, server]


def _event_rows(state: Snapshot) -> list[Row]:
    return [
        note(
            str(number),
            f"{clock(moment_of(event))} {short(subject_of(event), 24)} {verb_of(event)} · {short(event.text, 60)}",
        )
        for number, event in enumerate(reversed(state.recent_events))
    ] or [note("none", "None yet")]


def _mute_rows(state: Snapshot) -> list[Row]:
    rows = [item(text, commands.Mute(seconds)) for text, seconds in _MUTE_CHOICES.items()]
    if not state.muted_until:
        return rows
    until = "" if state.muted_until >= FOREVER else f" (muted until {clock(state.muted_until)})"
    return [item(f"Turn notifications on{until}", commands.Mute(0)), *rows]
