"""The reasons for which a merge lands nothing, and a push sends nothing."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from ...base.errors import TrayError
from ...base.text import one_line, some_of
from . import git, secret_search
from .changes import Work
from .ledger import Secret, Worktree

_MARKER = "^<<<<<<< "
_SECRETS_NAMED = 5


def require_settled_work(tree: Worktree, work: Work) -> None:
    if git.is_a_checkout(tree.path) and (operation := git.operation_under_way(tree.path)):
        raise TrayError(f"{tree.path} is in the middle of {operation}. Have that finished and committed first.")
    if dirty := [each.path for each in work.submodules if each.is_dirty]:
        raise TrayError(f"The submodule {some_of(dirty)} in {tree.path} has uncommitted work. Have it committed first.")


def has_committed_a_secret(tree: Worktree, work: Work, secrets: set[Secret]) -> bool:
    """Whether the teammate's commits would bring a copied file, or a value from one, into the project's history."""
    question = "\n".join([work.tip, f"^{work.head}", "--", *work.left_out, ""])
    touched = work.left_out and git.run(
        work.project, "rev-list", "-1", "--full-history", "--stdin", stdin=question, GIT_LITERAL_PATHSPECS="1"
    )
    return bool(touched or secret_search.find(_checkout_to_search(tree, work), secrets, work.tip, [work.head]))


def refuse_secrets(
    tree: Worktree,
    work: Work,
    secrets: set[Secret],
    commit: str,
    verb: str = "merged",
    known: Sequence[str] = (),
    remedy: str = "",
) -> None:
    """Refuse a commit that reaches a secret which the target, or else what is `known`, does not."""
    leaks = secret_search.find(_checkout_to_search(tree, work), secrets, commit, known or [work.head])
    for each in work.submodules:
        folder = tree.path / each.path
        found = secret_search.find(folder, secrets, each.tip, git.existing_commits(folder, [each.before]))
        leaks += [replace(leak, path=f"{each.path}/{leak.path}") for leak in found]
    if not leaks:
        return
    by_source: dict[str, dict[str, None]] = {}
    for leak in leaks:
        source = one_line(f"{leak.secret.file} ({leak.secret.name})" if leak.secret.name else leak.secret.file)
        by_source.setdefault(source, {})[leak.path or "a commit's message or a file's name"] = None
    named = [f"from {source} is in {some_of(list(places))}" for source, places in by_source.items()]
    found_in = ", and one ".join(named[:_SECRETS_NAMED]) + ", among others" * bool(named[_SECRETS_NAMED:])
    usual = f"Have it taken out or ignored in {tree.path}" if any(each.path for each in leaks) else "Take it out"
    publish = "commit and push" if verb == "pushed" else "commit"
    raise TrayError(
        f"A secret {found_in}, so nothing was {verb}. {remedy or usual}, and try again. "
        f"If it is no secret, {publish} that value yourself first, as in .env.example."
    )


def _checkout_to_search(tree: Worktree, work: Work) -> Path:
    return tree.path if git.is_a_checkout(tree.path) else work.project


def refuse_to_touch_uncommitted(checkout: Path, files: list[str]) -> None:
    """Refuse a merge that changes files with uncommitted changes. git's own check lets a deleted file come back."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    no_folders = {str(each) for path in files for each in PurePosixPath(path).parents if not (checkout / each).is_dir()}
    named = [*files, *no_folders] if len(files) + len(no_folders) <= git.MOST_PATHS_TO_NAME else []
    status = git.listed(checkout, "status", *options, "--", *named, GIT_LITERAL_PATHSPECS="1")
    uncommitted = {entry[3:] for entry in status}
    if in_the_way := [path for path in files if uncommitted & {path, *map(str, PurePosixPath(path).parents)}]:
        raise TrayError(
            f"You have uncommitted changes in {some_of(in_the_way)}, which this work changes too. "
            "Nothing was merged. Commit or stash yours, and merge again."
        )


def refuse_conflict_markers(tree: Worktree, work: Work, before: str, content: str, verb: str) -> None:
    """Refuse work that adds conflict markers. A teammate may leave some when a conflict has been handed back."""
    touched = git.listed(work.project, "diff-tree", "-r", "-z", "--name-only", f"-G{_MARKER}", before, content)
    found = (git.attempt(work.project, "grep", "--quiet", "-G", _MARKER, f"{content}:{path}") for path in touched)
    if marked := [path for path, done in zip(touched, found, strict=True) if not done.returncode]:
        raise TrayError(
            f"{tree.name} has left conflict markers in {some_of(marked)}, so nothing was {verb}. "
            f"Have them resolved. If they belong there, commit in {tree.path} and do it by hand."
        )
