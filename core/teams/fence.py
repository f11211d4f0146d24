"""The permission rules by which a teammate asks before it reaches outside its worktree.

OpenCode checks `external_directory` for every path outside a session's repository that a tool names. It has no such
check for writing alone, so reading asks too, as it does by default on 1.x. That check misses a path that a link hides,
and nearly all those in a command, so there are patterns for the commands and the edits themselves too.
"""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ..base import paths
from ..opencode.api import Rule
from ..opencode.folders import opencode_dir
from ..system.host import host
from .records import WorktreePlace
from .work import git

PERMISSION = "external_directory"
Verdicts = list[tuple[str, str]]  # patterns and their verdicts, of which the last that matches counts

_SYSTEM = ("/usr", "/usr/local", "/etc", "/lib", "/dev", "/nix/store", "/System")


def in_force(rules: Iterable[Rule], tool: str = PERMISSION) -> Verdicts:
    """What an agent's rules say about other folders, or about a tool, from the last one that speaks of all cases."""
    verdicts = [("*", "allow"), *((each.pattern, each.verdict) for each in rules if fnmatchcase(tool, each.tool))]
    return verdicts[max(index for index, (pattern, _) in enumerate(verdicts) if pattern == "*") :]


def around(repository: str, verdicts: Verdicts) -> Verdicts:
    """Change each `allow` that covers the project, a worktree or the whole home folder to `ask`.

    Each is changed in its place, so that a `deny` counts wherever it did before.
    """
    work, home = _path_variants([Path(repository), paths.teams_root()]), _path_variants([Path.home()])
    zones = {
        **dict.fromkeys(_path_variants(_harmless_folders()), "allow"),
        **dict.fromkeys([*work, *home, *_writable()], "ask"),
    }
    fenced = []
    for pattern, verdict in verdicts:
        if verdict == "allow" and _covers(pattern, work, home):
            inner = sorted((zone for zone in zones if fnmatchcase(f"{zone}*", _for_fnmatch(pattern))), key=len)
            opened = [zone for zone in inner if zones[zone] == "allow"]
            fenced.append((pattern, "ask"))
            fenced += [(f"{zone}*", zones[zone]) for zone in inner if zone.startswith(tuple(opened))]
        else:
            fenced.append((pattern, verdict))
    return fenced


def commands_on_the_project(tree: WorktreePlace) -> list[str]:
    """Patterns of the commands that name the project's folder, unless only to run a program that lies there."""
    names = [each.rstrip("/") for each in _path_variants([Path(tree.repository)])]
    if Path(tree.path).as_posix().startswith(tuple(names)):  # then every path of its own would match
        return []
    if Path(tree.repository).is_relative_to(Path.home()):
        inner = Path(tree.repository).relative_to(Path.home()).as_posix()
        names += [f"~/{inner}", f"$HOME/{inner}"]
    return [f"*{before}{name}*" for name in names for before in (" ", "=", ">", '?"', "?'")]


def edits_that_lead_out(tree: WorktreePlace, *starts: str) -> list[str]:
    """Patterns of the files behind a committed link to elsewhere, and of the skills, which it may only read.

    They are also given from each of `starts`: 1.x names a file from the repository, and 2.x from the session's folder.
    """
    entries = git.execute(tree.path, ["ls-files", "--stage", "-z"]).stdout.split(b"\0")
    links = (Path(tree.path, os.fsdecode(each.partition(b"\t")[2])) for each in entries if each.startswith(b"120000"))
    inside = Path(tree.path).resolve()
    names = []
    for path in (*(link for link in links if not Path(os.path.realpath(link)).is_relative_to(inside)), *_skills()):
        names.append(path.as_posix())
        with contextlib.suppress(ValueError):  # on another drive
            names += [Path(os.path.relpath(path, start)).as_posix() for start in starts]
    return [pattern for name in names for pattern in (name, f"{name}/*")]


def _harmless_folders() -> Iterator[Path]:
    """The folders that need no question: temporary files, OpenCode's long outputs, skills and the system's own."""
    yield from map(Path, (tempfile.gettempdir(), *(("/tmp", *_SYSTEM) if host.is_posix else ())))
    yield from (opencode_dir("data") / name for name in ("tool-output", "shell"))
    yield from _skills()


def _skills() -> Iterator[Path]:
    skills = [opencode_dir("config") / "skill", opencode_dir("config") / "skills"]
    yield from filter(Path.is_dir, [*skills, *(Path.home() / name / "skills" for name in (".claude", ".agents"))])


def _writable() -> list[str]:
    return _path_variants(Path(folder) for folder in _SYSTEM if os.access(folder, os.W_OK))


def _path_variants(folders: Iterable[Path]) -> list[str]:
    """Each folder's path with and without its links resolved, since OpenCode takes a path as it is written."""
    both = (each for folder in folders for each in (folder, folder.resolve()))
    return list(dict.fromkeys(f"{each.as_posix().rstrip('/')}/" for each in both))


def _for_fnmatch(pattern: str) -> str:
    return pattern.replace("\\", "/").replace("[", "[[]")


def _covers(pattern: str, work: Sequence[str], home: Sequence[str]) -> bool:
    start = re.split(r"[*?]", pattern.replace("\\", "/"))[0].casefold()
    is_above = any(folder.casefold().startswith(start) for folder in (*work, *home))
    return is_above or start.startswith(tuple(folder.casefold() for folder in work))
