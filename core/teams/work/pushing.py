"""Pushing a worktree's work to a branch of its own on the remote. Each push builds on the last, so none is forced."""

import contextlib
import itertools
import re
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ...base.errors import TrayError
from ...base.redact import excerpt, redact
from ...base.text import count, one_line, some_of
from ...state.messages import outcomes
from ...state.model.work_review import Review
from . import (
    catching_up,
    changes,
    checkout,
    git,
    last_review,
    ledger,
    pull_requests,
    refusals,
    secret_search,
    targets,
    trial,
)
from .changes import Work
from .commits import Committer, HookFailed
from .ledger import Pushed, Secret, Worktree

# git prints these in every language.
_BEHIND = re.compile(r"\((?:fetch first|non-fast-forward)\)")


def remote_for(tree: Worktree, project: Path, into: str | None) -> str:
    """The remote that git would push the target to. Empty if that cannot be told."""
    known = targets.remotes(project)
    keys = (f"branch.{into}.pushRemote", "remote.pushDefault", f"branch.{into}.remote")
    chosen = (git.setting(project, key) for key in keys) if len(known) > 1 else known
    named = itertools.chain([tree.pushed.remote] if tree.pushed else [], chosen, ["origin"])
    return next((each for each in named if each in known), "")


def push(
    tree: Worktree,
    seen: Review | None,
    runs_hooks: bool,
    message_for: Callable[[Work], str],
    opens_a_pull_request: bool,
    may_publish_yours: bool,
) -> outcomes.PushOutcome:
    with checkout.alone_in(Path(tree.repository)):
        work = changes.read(tree := ledger.require(team := tree.team, name := tree.name))
        into = targets.required(tree, work.target)
        if not (remote := remote_for(tree, work.project, into)):
            raise TrayError(f"{work.project} has no remote to push to. Add one as origin, or set remote.pushDefault.")
        _require_work_to_push(tree, work, into)
        if changed := last_review.changed_since(tree, work, seen or last_review.last(tree)):
            return changed
        secrets, message = secret_search.secrets_of(tree), message_for(work)
        # The words of a pull request are in no commit, unless we make one.
        as_it_is = git.scratch_commit(work.project, work.content, [work.trial.base], message)
        refusals.refuse_secrets(tree, work, secrets, as_it_is, "pushed", [work.head, work.trial.base])
        tree = _without_a_landed_push(tree, work)
        last = _last_push(tree, work, remote)
        has_secret_commits = refusals.has_committed_a_secret(tree, work, secrets)
        is_in_step = not last or last.work in ("", last.commit) or git.is_ancestor(work.project, last.commit, work.tip)
        keeps_its_commits = not has_secret_commits and is_in_step and _began_on_its_target(tree, work, remote)
        if work.trial.conflicts and not keeps_its_commits:
            return outcomes.MergeConflict(team, name, into, work.trial.conflicts)
        with checkout.journal_for(work.project, updated=tree.path) as scratch:
            committer = Committer(work.project, scratch, work.left_out, runs_hooks)
            try:
                commit = _commit_to_push(tree, work, committer, message, last, keeps_its_commits)
            except HookFailed as failure:
                return outcomes.HookRefused(team, name, failure.hook, failure.output, was_a_push=True)
            committer.step_off_the_branch(commit)
            _refuse_secrets(tree, work, secrets, commit, remote)
            base = git.run(work.project, "merge-base", commit, work.head)
            if (yours := _unpushed_commits(work, base, remote)) and not may_publish_yours:
                raise TrayError(
                    f"Nothing was pushed, since {count(yours, 'unpushed commit')} of {into} would be published too. "
                    f"Run `git push {remote} {into}` first, or let that be with `team push --yes`."
                )
            pushed = replace(last or Pushed(remote, _free_branch(tree, remote)), commit=commit, base=base, content="")
            with checkout.tidying(work.project, work.project, f"refs/remotes/{remote}/{pushed.branch}"):
                printed = _send(tree, pushed, runs_hooks)
            own = catching_up.commit_of_its_files(work, commit, message)
            _note(tree, pushed := replace(pushed, content=work.content, work=own, time=time.time()))
            _move_the_worktree_on(tree, work, own)
    request = pull_requests.open_one(work.project, pushed, into, message, printed) if opens_a_pull_request else None
    if request and request.result != "by_hand":
        _note(tree, replace(pushed, pull_request=request.url))
    return outcomes.WorkPushed(
        team=team,
        name=name,
        remote=remote,
        branch=pushed.branch,
        into=into,
        pull_request=request,
        was_there=bool(last and last.content and last.commit == commit),
        left_out_commits=has_secret_commits,
        changed_by_hooks=tuple(committer.changed),
        your_commits=yours,
        printed=redact("\n".join(filter(None, [*committer.printed, printed]))),
    )


def _require_work_to_push(tree: Worktree, work: Work, into: str) -> None:
    refusals.require_settled_work(tree, work)
    if not work.trial.merged:
        raise trial.GitIsTooOld
    if not git.changed_paths(work.project, *work.difference):
        raise TrayError(f"{into} has all of {tree.name}'s work, so there is nothing to push. Push {into} with git.")
    if alone := [each.path for each in changes.only_in_submodules(tree, work)]:
        raise TrayError(f"Only {tree.path} has its work in the submodule {some_of(alone)}. Push that from there first.")
    refusals.refuse_conflict_markers(tree, work, *work.difference, "pushed")


def _without_a_landed_push(tree: Worktree, work: Work) -> Worktree:
    """Once a push has reached the target, it counts as a merge, and further work needs a branch of its own."""
    if (last := tree.pushed) and (landing := changes.landing_of_its_push(tree, work)):
        catching_up.record(tree, work, landing)
        return ledger.change(tree, lambda now: replace(now, pushed=None, reports_from=max(now.reports_from, last.time)))
    return tree


def _last_push(tree: Worktree, work: Work, remote: str) -> Pushed | None:
    """What the next push must build on. That is also what others have pushed since, once the teammate has pulled it."""
    if not (last := tree.pushed) or last.remote != remote:
        return None
    theirs = git.resolve(work.project, f"refs/remotes/{remote}/{last.branch}")
    is_pulled = (
        theirs
        and git.is_ancestor(work.project, last.commit, theirs)
        and git.is_ancestor(work.project, theirs, work.tip)
    )
    return replace(last, commit=theirs) if theirs and is_pulled else last


def _began_on_its_target(tree: Worktree, work: Work, remote: str) -> bool:
    """Whether its branch holds nothing but its work and the target's commits, here or on the remote."""
    heads = (work.head, f"refs/remotes/{remote}/{work.target.branch}")
    starts = git.existing_commits(work.project, [work.trial.base, tree.start])
    return all(any(git.is_ancestor(work.project, each, head) for head in heads) for each in starts)


def _commit_to_push(
    tree: Worktree, work: Work, committer: Committer, message: str, last: Pushed | None, keeps_its_commits: bool
) -> str:
    """A commit with all of the work, which follows the last push even if the teammate has since rebased."""
    project = work.project
    content, parent = (work.content, work.tip) if keeps_its_commits else (work.difference[1], work.head)
    parents = git.existing_commits(project, [last.commit if last else "", parent])
    needed = git.run(project, "merge-base", "--independent", *parents).split()
    parents = [each for each in dict.fromkeys(parents) if each in needed]
    if keeps_its_commits:
        committer.check_commits_of(tree.path, work.trial.base, work.tip)
    if last and last.commit in parents and (last.content, last.work) == (work.content, work.tip):
        return last.commit
    if len(parents) == 1 and git.tree_of(project, parents[0]) == content:
        return parents[0]
    return committer.commit(content, parents, message, tree.branch)


def _refuse_secrets(tree: Worktree, work: Work, secrets: set[Secret], commit: str, remote: str) -> None:
    """Search all that the remote lacks, the user's own commits too. Only a value that is published is no secret."""
    known = [_last_published_files(work, remote), f"--remotes={remote}"]
    remedy = f"Take it out of the commits that {remote} lacks"
    refusals.refuse_secrets(tree, work, secrets, commit, "pushed", known, remedy)


def _published(work: Work, remote: str) -> list[str]:
    """Revisions for all that the remote has, and what the target has pulled from elsewhere."""
    followed = git.run(work.project, "for-each-ref", "--format=%(upstream)", work.target.ref)
    pulled = [each for each in (followed, work.target.ref) if each.startswith("refs/remotes/")]
    return [f"--remotes={remote}", *git.existing_commits(work.project, pulled)]


def _last_published_files(work: Work, remote: str) -> str:
    """The tree of the target's newest published commit, or an empty one."""
    unpushed = git.run(work.project, "rev-list", "--boundary", work.head, "--not", *_published(work, remote)).split()
    edges = [each[1:] for each in unpushed if each.startswith("-")] if unpushed else [work.head]
    if not edges:
        return git.run(work.project, "mktree")
    return git.tree_of(work.project, git.run(work.project, "rev-list", "--max-count=1", *edges))


def _unpushed_commits(work: Work, base: str, remote: str) -> int:
    """How many of the user's own commits would go along.

    A first push to an empty remote can only mean the whole history, so there none counts.
    """
    published = _published(work, remote)
    if not git.run(work.project, "rev-list", "--max-count=1", *published):
        return 0
    return int(git.run(work.project, "rev-list", "--count", base, "--not", *published))


def _free_branch(tree: Worktree, remote: str) -> str:
    """Its branch's name, with a number if an earlier teammate of that name has pushed."""
    names = itertools.chain([tree.branch], (f"{tree.branch}-{number}" for number in itertools.count(2)))
    return next(each for each in names if not git.resolve(tree.repository, f"refs/remotes/{remote}/{each}"))


def _note(tree: Worktree, pushed: Pushed | None) -> None:
    ledger.change(tree, lambda now: replace(now, pushed=pushed))


def _send(tree: Worktree, pushed: Pushed, runs_hooks: bool) -> str:
    """Push that commit and nothing else, whatever the user's settings would add. Returns what was printed."""
    _note(tree, pushed)  # first, so that the next push builds on this one even if we are killed
    options = ["--no-force", "--no-follow-tags", "--recurse-submodules=no", *["--no-verify"] * (not runs_hooks)]
    command = ["-c", f"remote.{pushed.remote}.mirror=false", "push", *options, "--", pushed.remote]
    done = git.attempt_with_hooks(
        tree.repository, *command, f"{pushed.commit}:refs/heads/{pushed.branch}", may_prompt=True
    )
    said = git.output_of(done)
    if not done.returncode:
        return "\n".join(line for line in said.splitlines() if not re.match(r"To |\s*\* \[|\s*\w+\.\.\w+ ", line))
    _note(tree, tree.pushed)
    if _BEHIND.search(said):
        remedy = f"Have {tree.name} run `git pull --no-rebase {pushed.remote} {pushed.branch}`"
        remedy = remedy if tree.pushed else "Run `git fetch`, so that another name is chosen"
        raise TrayError(
            f"{pushed.branch} on {pushed.remote} has commits that this work lacks, and a push is never forced. "
            f"{remedy}, and push again."
        )
    end = one_line(excerpt(redact(said)[-600:], 600))
    raise TrayError(f"Nothing was pushed. git, or your pre-push hook, said: {end}")


def _move_the_worktree_on(tree: Worktree, work: Work, commit: str) -> None:
    """Make what was pushed count as committed there. If that fails, the next push allows for it."""
    with contextlib.suppress(TrayError, OSError):
        if git.is_a_checkout(tree.path):
            catching_up.move_head(work.project, tree.path, git.branch_of(tree.path), work.tip, commit)
