"""Running git. A name or a patch that is not UTF-8 passes through whole."""

import contextlib
import os
import subprocess
from pathlib import Path

from ...base import paths
from ...base.errors import BadInput, TrayError
from ...base.text import clip, one_line
from ...system import finding, programs
from ...system.host import host
from .. import store

_TIMEOUT_SECONDS = 300
# As inside a hook. They would lead every command to that hook's repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
Folder = str | Path


def lock() -> contextlib.AbstractContextManager[None]:
    # git fails, rather than waits, when two of these run in one repository.
    return store.locked(paths.state_dir() / "worktrees.lock", 600)


def attempt(folder: Folder, *arguments: str, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[bytes]:
    program = finding.find("git")
    if not program:
        raise TrayError("git was not found. Install it, or do without a worktree.")
    inherited = {name: value for name, value in host.users_environment().items() if name not in _OF_ANOTHER_REPOSITORY}
    # Without the first, even `status` would write to the user's index.
    environment = {**inherited, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **variables}
    command = [program, "-C", os.fspath(folder), *arguments]
    try:
        return programs.run_on_bytes(command, _TIMEOUT_SECONDS, stdin.encode(errors="surrogateescape"), environment)
    except subprocess.TimeoutExpired:
        raise TrayError(f"git took over five minutes in {folder}. Run `git status` there to see why.") from None


def text_of(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stdout.decode(errors="surrogateescape")


def failure(done: subprocess.CompletedProcess[bytes]) -> BadInput:
    said = clip(one_line(done.stderr.decode(errors="replace")), 400).rstrip(".")
    return BadInput(f"git said: {said}. Put that right, and try again.")


def run(folder: Folder, *arguments: str, stdin: str = "", **variables: str) -> str:
    """What it printed, without the last line's end."""
    done = attempt(folder, *arguments, stdin=stdin, **variables)
    if done.returncode:
        raise failure(done)
    return text_of(done).removesuffix("\n")


def listed(folder: Folder, *arguments: str, **variables: str) -> list[str]:
    """For a command that is given -z."""
    return run(folder, *arguments, **variables).split("\0")[:-1]


def resolve(folder: Folder, revision: str) -> str | None:
    return text_of(attempt(folder, "rev-parse", "--quiet", "--verify", revision)).strip() or None


def is_ancestor(folder: Folder, earlier: str, later: str) -> bool:
    """A commit is its own."""
    return attempt(folder, "merge-base", "--is-ancestor", earlier, later).returncode == 0


def is_a_checkout(folder: Folder) -> bool:
    """In any other folder, git would act on a repository above it."""
    return Path(folder, ".git").exists()


def branch_of(folder: Folder) -> str | None:
    return text_of(attempt(folder, "symbolic-ref", "--quiet", "--short", "HEAD")).strip() or None


def is_in_mid_operation(folder: Folder) -> bool:
    own = Path(run(folder, "rev-parse", "--absolute-git-dir"))
    marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply")
    return any((own / mark).exists() for mark in marks) or bool(run(folder, "ls-files", "--unmerged"))


def submodules_in(folder: Folder, tree: str) -> dict[str, str]:
    """The commit of each, by its path."""
    entries = (each.split("\t", 1) for each in listed(folder, "ls-tree", "-r", "-d", "-z", tree))
    return {path: about.split()[2] for about, path in entries if about.startswith("160000")}


def declared_submodules(folder: Folder) -> dict[str, str]:
    """The path of each, by its key in .gitmodules."""
    listing = attempt(folder, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (each.partition("\n") for each in text_of(listing).split("\0")[:-1])
    return {key.removesuffix(".path"): path for key, _, path in entries}


def ignored_in(folder: Folder) -> list[str]:
    """A folder that is ignored whole stands for its files, and ends in a slash."""
    entries = listed(folder, "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal")
    return [entry[3:] for entry in entries if entry.startswith("!! ")]


def commit(folder: Folder, tree: str, parents: list[str], message: str) -> str:
    """On no branch. It is the user's, unless git does not know who that is."""
    nameless = {"NAME": "opencode-tray", "EMAIL": "opencode-tray@localhost"}
    identity = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        if attempt(folder, "var", f"GIT_{role}_IDENT").returncode
        for key, value in nameless.items()
    }
    after = [word for parent in parents for word in ("-p", parent)]
    return run(folder, "commit-tree", tree, *after, stdin=f"{message}\n", **identity)
