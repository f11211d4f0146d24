"""The rows that start something."""

from collections import Counter
from collections.abc import Sequence

from ...core.base.text import folder_name
from ...core.service import commands, team_commands
from ...core.state.roles import ROLES
from .rows import Row, item, short, submenu

_LATEST = 3


def named(folders: Sequence[str]) -> list[tuple[str, str]]:
    namesakes = Counter(map(folder_name, folders))
    return [
        (path, f"{short(name)} ({path[-60:]})" if namesakes[name := folder_name(path)] > 1 else short(name))
        for path in folders
    ]


def launch_rows(recent_projects: Sequence[str]) -> list[Row]:
    projects = named(recent_projects)
    in_roles = [
        [item(f"{role} in {name}", team_commands.SpawnInRole(path, role)) for role in ROLES]
        for path, name in projects[:_LATEST]
    ]
    servers = [item(f"Server in {name}", commands.StartServer(path)) for path, name in projects]
    return [
        submenu("teammate", "New teammate", [item("New…", commands.OpenWindow("teammate"))], *in_roles),
        item("Open OpenCode Desktop", commands.OpenDesktop()),
        submenu(
            "start",
            "Start",
            [item(f"Terminal in {name}", commands.StartTerminal(path)) for path, name in projects[:_LATEST]],
            [*servers, item("Server in my home folder", commands.StartServer("~"))],
            [item(f"Desktop in {name}", commands.OpenDesktop(path)) for path, name in projects],
        ),
    ]
