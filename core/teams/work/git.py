"""Running git. A name or a patch that is not UTF-8 passes through whole."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from ...base import paths
from ...base.errors import BadInput, TrayError
from ...base.redact import excerpt
from ...base.text import duration, one_line, without_colours
from ...system import finding, process
from ...system.host import host
from ...system.programs import NO_CONSOLE

# git compares each of its files with each path that it is given, and Windows has a limit on a command's length.
MOST_PATHS_TO_NAME = 100
_TIMEOUT_SECONDS = 300
_HOOK_SECONDS = 1800
_HOOK_OUTPUT_BYTES = 16 * 1024
# As inside a hook. They would lead every command to that hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
# Even `status` would write to the user's index, and a replaced object would hide the one that really lands.
_SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
# Git for Windows otherwise refuses a path of 260 characters, and our folders are deeper than most projects' own.
_LONG_PATHS = "longpaths=true"
# For an index of our own. It must see every file, and leave the real index's shared files alone.
_OWN_INDEX = (
    "sparseCheckout=false",
    "fsmonitor=",
    "untrackedCache=false",
    "ignoreStat=false",
    "splitIndex=false",
    "safecrlf=false",
)
_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "BISECT_LOG": "a bisect",
}
Folder = str | Path
Done = subprocess.CompletedProcess[bytes]


class Killed(TrayError):
    """git was ended or has crashed, so it has given no answer, and may have left its locks."""


def execute(
    folder: Folder,
    arguments: Sequence[str],
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    *,
    stdout: IO[bytes] | int = subprocess.PIPE,
    stderr: int = subprocess.PIPE,
    timeout: float = _TIMEOUT_SECONDS,
    may_prompt: bool = False,
) -> Done:
    """Run git to its end. With `may_prompt` it keeps the user's terminal, as a key's passphrase needs."""
    program = finding.find("git")
    if not program:
        raise TrayError("git was not found. Install it, or do without a worktree.")
    inherited = {name: value for name, value in host.users_environment().items() if name not in _REPOSITORY_VARIABLES}
    core = [_LONG_PATHS, *_OWN_INDEX * ("GIT_INDEX_FILE" in (variables or {}))]
    if arguments[0] != "rev-parse" and is_ours(folder):
        # A file has no hooks in it. Windows's os.devnull would be a relative path, and so lead into the worktree.
        core.append(f"hooksPath={program}")
    settings = [word for each in core for word in ("-c", f"core.{each}")]
    with subprocess.Popen(
        [program, "-C", os.fspath(folder), *settings, *arguments],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env={**inherited, **_SETTINGS, **(variables or {})},
        start_new_session=not may_prompt,
        creationflags=0 if may_prompt and _has_a_terminal() else NO_CONSOLE,
    ) as child:
        try:
            printed, complained = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise TrayError(f"git took over {duration(timeout)} in {folder}. Run it there to see why.") from None
        finally:
            # TERM comes first, on which git removes its locks.
            if child.poll() is None and (running := host.identify(child.pid)):
                process.end([running, *process.descendants_of(running)])
    if not 0 <= child.returncode <= 255:  # on Windows, a crash or Ctrl+C gives a larger code
        raise Killed(f"git was killed in {folder}. Try again.")
    return subprocess.CompletedProcess(arguments, child.returncode, printed or b"", complained or b"")


def _has_a_terminal() -> bool:
    """Whether our output or our errors go to one. Windows's isatty also says so of NUL."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            os.get_terminal_size(descriptor)
            return True
    return False


def is_ours(folder: Folder) -> bool:
    """Whether it is in a worktree of ours, where a relative core.hooksPath leads to hooks that a teammate wrote."""
    return Path(folder).is_relative_to(paths.teams_root().resolve())


def attempt(folder: Folder, *arguments: str, stdin: str = "", **variables: str) -> Done:
    return execute(folder, arguments, stdin.encode(errors="surrogateescape"), variables)


def attempt_with_hooks(folder: Folder, *arguments: str, may_prompt: bool = False) -> Done:
    """Run a command that runs the user's hooks. The end of all that it prints is in `stderr`."""
    # A pipe would stay open for as long as anything that a hook has left in the background.
    with tempfile.TemporaryFile() as output:
        done = execute(
            folder, arguments, stdout=output, stderr=subprocess.STDOUT, timeout=_HOOK_SECONDS, may_prompt=may_prompt
        )
        output.seek(max(0, output.seek(0, os.SEEK_END) - _HOOK_OUTPUT_BYTES))
        return subprocess.CompletedProcess(arguments, done.returncode, b"", output.read())


def output_of(done: Done) -> str:
    """What a hook, or git itself, has printed for the user to read."""
    return without_colours(done.stderr.decode(errors="replace")).strip()


def text_of(done: Done) -> str:
    return done.stdout.decode(errors="surrogateescape")


def failure(done: Done) -> BadInput:
    said = one_line(excerpt(output_of(done), 400)).removesuffix("Aborting").rstrip(". ")
    return BadInput(f"git said: {said}. Put that right, and try again.")


def checked(done: Done) -> Done:
    if done.returncode:
        raise failure(done)
    return done


def run(folder: Folder, *arguments: str, stdin: str = "", **variables: str) -> str:
    """Return what git printed, without the last line's end."""
    return text_of(checked(attempt(folder, *arguments, stdin=stdin, **variables))).removesuffix("\n")


def listed(folder: Folder, *arguments: str, stdin: str = "", **variables: str) -> list[str]:
    """Return the entries that a command prints when it is given -z."""
    return run(folder, *arguments, stdin=stdin, **variables).split("\0")[:-1]


def resolve(folder: Folder, revision: str) -> str | None:
    done = attempt(folder, "rev-parse", "--quiet", "--verify", revision)
    return None if done.returncode else text_of(done).strip()


def is_ancestor(folder: Folder, earlier: str, later: str) -> bool:
    """Whether `later` has `earlier` in its history, or is that commit."""
    return attempt(folder, "merge-base", "--is-ancestor", earlier, later).returncode == 0


def is_a_checkout(folder: Folder) -> bool:
    """Whether the folder is the top of a checkout. In any other, git would act on a repository above it."""
    return Path(folder, ".git").exists()


def branch_of(folder: Folder) -> str | None:
    return text_of(attempt(folder, "symbolic-ref", "--quiet", "HEAD")).strip().removeprefix("refs/heads/") or None


def operation_under_way(folder: Folder) -> str | None:
    """What the checkout is in the middle of, such as "a rebase"."""
    own = Path(run(folder, "rev-parse", "--absolute-git-dir"))
    marks = [mark for mark in _OPERATIONS if (own / mark).exists()]
    if (own / "reftable").is_dir():  # which keeps these two among its refs
        refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        marks += [ref for ref in refs if not execute(folder, ["rev-parse", "--quiet", "--verify", ref]).returncode]
    found = _OPERATIONS[marks[0]] if marks else None
    return found or ("resolving a conflict" if run(folder, "ls-files", "--unmerged") else None)


def submodules_in(folder: Folder, tree: str) -> dict[str, str]:
    """Map the path of each submodule in a tree to its commit."""
    entries = (each.split("\t", 1) for each in listed(folder, "ls-tree", "-r", "-d", "-z", tree))
    return {path: about.split()[2] for about, path in entries if about.startswith("160000")}


def declared_submodules(folder: Folder) -> dict[str, str]:
    """Map each submodule's key in .gitmodules to its path."""
    listing = attempt(folder, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (each.partition("\n") for each in text_of(listing).split("\0")[:-1])
    return {key.removesuffix(".path"): path for key, _, path in entries}


def ignored_in(folder: Folder) -> list[str]:
    """The paths that git ignores. A folder that is ignored whole stands for its files, and ends in a slash."""
    entries = listed(folder, "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal")
    return [entry[3:] for entry in entries if entry.startswith("!! ")]


def changed_paths(folder: Folder, before: str, after: str) -> list[str]:
    """The files that differ between two trees. A rename gives both names."""
    return listed(folder, "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", before, after)


def changed_entries(folder: Folder, before: str, after: str) -> dict[str, tuple[str, str]]:
    """Map each file that differs between two trees to its new mode and object. Both are zeros if it is deleted."""
    words = listed(folder, "diff-tree", "-r", "-z", "--ignore-submodules=none", before, after)
    return {path: (about.split()[1], about.split()[3]) for about, path in zip(words[::2], words[1::2], strict=True)}


def own_file(folder: Folder, name: str) -> Path:
    """Where git keeps `name`, such as index or hooks, for this checkout."""
    return own_files(folder, [name])[0]


def own_files(folder: Folder, names: Sequence[str]) -> list[Path]:
    asked = [word for name in names for word in ("--git-path", name)]
    return [Path(folder, line).absolute() for line in run(folder, "rev-parse", *asked).split("\n")]


def setting(folder: Folder, key: str, *options: str) -> str:
    return text_of(attempt(folder, "config", *options, "--get", key)).strip()


def reflog(folder: Folder, ref: str) -> list[str]:
    """The commits that a ref has pointed at, the newest first."""
    return text_of(attempt(folder, "rev-list", "--walk-reflogs", ref, "--")).split()


def existing_commits(folder: Folder, ids: Sequence[str]) -> list[str]:
    """Those of the ids that name a commit which the repository still has."""
    found = run(folder, "cat-file", "--batch-check=%(objecttype) %(objectname)", stdin="\n".join(ids))
    return [line.removeprefix("commit ") for line in found.splitlines() if line.startswith("commit ")]


def scratch_commit(folder: Folder, tree: str, parents: Sequence[str], message: str = "opencode-tray") -> str:
    """Make a commit for our own use, which no branch gets. The same input gives the same one."""
    people = [f"{role} opencode-tray <opencode-tray@localhost> 0 +0000" for role in ("author", "committer")]
    lines = [f"tree {tree}", *(f"parent {each}" for each in dict.fromkeys(parents)), *people, "", message, ""]
    return run(folder, "hash-object", "-t", "commit", "-w", "--stdin", stdin="\n".join(lines))


def tree_of(folder: Folder, commit: str) -> str:
    return run(folder, "rev-parse", f"{commit}^{{tree}}")
