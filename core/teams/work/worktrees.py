"""Making a worktree, and deciding when it is put aside."""

import contextlib
import os
import time
from pathlib import Path

from msgspec.structs import replace

from ...base.errors import BadInput, TrayError, explain
from ...base.redact import excerpt
from ...base.text import one_line
from ...opencode.keys import Keys
from ...state.messages import outcomes
from ...state.model.standing import Run
from ...state.model.teams import Progress, WhyPutAside
from ...system import confinement
from . import changes, content, git, jobs, ledger, moving, project, secret_search, targets, trash, worktree_setup
from .ledger import Worktree

_TASK_LIMIT = 72  # as for a commit's first line


class SetupFailed(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


def plan(directory: str, team: str, name: str, prompt: str, base: str = "") -> Worktree:
    """Describe a new worktree without creating it."""
    found = git.attempt(directory, "rev-parse", "--show-toplevel")
    if found.returncode and not any(git.is_a_checkout(each) for each in (Path(directory), *Path(directory).parents)):
        raise BadInput(f"{directory} is not in a git repository. Make it one, or do without a worktree.")
    if found.returncode:
        raise BadInput(f"{git.failure(found)} Or do without a worktree.")
    repository = str(Path(git.text_of(found).removesuffix("\n")))  # git prints C:/…, which cmd.exe does not take
    start, target = targets.start_at(repository, base)
    folder = git.run(directory, "rev-parse", "--show-prefix")
    project.commands_for(repository, folder)  # which raises if the settings leave them in doubt
    copied = worktree_setup.ignored_files_to_copy(Path(repository))
    # The task becomes a commit's message.
    Keys(os.environ).learn([repository])
    task = excerpt(prompt.strip().partition("\n")[0], _TASK_LIMIT, secret_search.values_in(Path(repository), copied))
    return Worktree(
        team=team,
        name=name,
        repository=repository,
        folder=folder,
        task=one_line(task),
        start=start,
        left_out=copied,
        is_ready=False,
        landings=(),
        sandbox=confinement.own_sandbox(),
        target=target,
        reports_from=time.time(),
    )


def make_room_for(tree: Worktree) -> None:
    if isinstance(tidy_up_after(tree.team, tree.name, "left"), outcomes.KeptWorktree):
        remedy = f"Use `team merge` or `team discard` on {tree.team} {tree.name}, or choose another name."
        raise BadInput(f"{tree.path} holds earlier work. {remedy}")
    if tree.path.exists() or git.resolve(tree.repository, f"refs/heads/{tree.branch}"):
        raise BadInput(f"{tree.path} or branch {tree.branch} holds earlier work. Remove it, or choose another name.")


def create(tree: Worktree, progress: Progress = lambda step: None) -> None:
    """Make a worktree and set it up. Raises SetupFailed."""
    with ledger.lock():
        ledger.save(tree)
        # Its reflogs name the commits that it has moved away from.
        adding = ("-c", "core.logAllRefUpdates=true", "worktree", "add", "-b", tree.branch, str(tree.path), tree.start)
        git.run(tree.repository, *adding)
        worktree_setup.add_submodules(Path(tree.repository), tree.path)
        worktree_setup.copy_ignored(Path(tree.repository), tree.path, tree.left_out)
        (tree.path / tree.folder).mkdir(parents=True, exist_ok=True)  # it may hold nothing that git tracks
    if (commands := project.commands_for(tree.repository, tree.folder)).of.setup:
        tree = _set_up(tree, commands, progress)
    secrets = secret_search.for_the_record(tree)
    ledger.change(tree, lambda _: replace(tree, is_ready=True, secrets=secrets))


def _set_up(tree: Worktree, commands: project.Commands, progress: Progress) -> Worktree:
    """Run the project's set-up. What it writes is no work, and a .env that it makes counts as a copied one."""
    with jobs.running(tree, "setup", progress) as runner:
        run = runner.run("setup", commands.of.setup, tree.path / commands.folder, jobs.SETUP_SECONDS)
    if run.ending != "passed":
        raise SetupFailed(run)
    made = [each for each in worktree_setup.matching_files(tree.path) if (tree.path / each).is_file()]
    left_out = tuple(sorted({*tree.left_out, *made}))
    files = content.read(tree.path, tree.start, left_out).tree
    return replace(tree, left_out=left_out, after_setup=files * (files != git.tree_of(tree.path, tree.start)))


def leave_out(team: str, name: str, file: Path) -> None:
    """Keep a file that we are about to write there out of the work."""
    path = file.relative_to((tree := ledger.require(team, name)).path).as_posix()
    ledger.change(tree, lambda now: replace(now, left_out=tuple({*now.left_out, path})))


def tidy_up_after(
    team: str, name: str, reason: WhyPutAside = "left"
) -> outcomes.KeptWorktree | outcomes.TrashedWorktree | None:
    """Put a teammate's worktree in the trash, unless it has work to merge. None if it has no worktree."""
    path = ledger.path_for(team, name)
    try:
        with ledger.lock():
            moving.finish(ledger.journal_path(team, name))
            if not (tree := ledger.load(team, name)):
                return None
            if tree.is_ready and (cause := _why_to_keep(tree)):
                ledger.save(tree)
                return outcomes.KeptWorktree(str(path), tree.branch, cause)
            return put_aside(tree, reason)
    except (TrayError, OSError) as error:
        is_on_its_way = ledger.journal_path(team, name).exists()
        return outcomes.KeptWorktree(str(path), "", "on_its_way" if is_on_its_way else "git_failed", explain(error))


def _why_to_keep(tree: Worktree) -> outcomes.WhyKept | None:
    work = changes.read(tree)
    if work.trial.conflicts or git.changed_paths(work.project, *work.difference):
        return "uncommitted" if work.is_dirty else "unmerged"
    if changes.left_on_its_branch(tree, work):
        return "left_on_its_branch"
    return "in_a_submodule" if changes.only_in_submodules(tree, work) else None


def put_aside(tree: Worktree, reason: WhyPutAside) -> outcomes.TrashedWorktree:
    """Move a worktree to the trash, whatever it holds. Hold the lock on worktrees."""
    ignored: tuple[str, ...] = ()
    with contextlib.suppress(TrayError):  # they are only named
        ignored = changes.ignored_files(tree)
    entry = moving.put_aside(tree, reason)
    trash.delete_expired(entry)
    return outcomes.TrashedWorktree(tree.team, tree.name, str(entry.files), ignored)


def remove_unused(team: str, name: str) -> None:
    """Delete a new worktree whose teammate has failed to start, so that nobody has worked in it."""
    with contextlib.suppress(TrayError, OSError), ledger.lock():
        if tree := ledger.load(team, name):
            trash.delete(moving.put_aside(tree, "left"))
