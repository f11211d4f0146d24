"""Pushing to a local bare repository, and pull requests through a stand-in for gh."""

import json
import os
import sys

import pytest

from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.teams import review
from opencode_tray.core.teams.work import ledger, pull_requests
from opencode_tray.core.teams.work.merging import Choices
from tests.support.needs import need
from tests.support.teams import (
    all_that_is_reached,
    commit,
    git,
    kept_worktree,
    member_with_a_worktree,
    repository,
    script,
    work_of,
    write,
)

pytestmark = pytest.mark.programs
posix = pytest.mark.only_on("linux", "darwin")
SECRET, BRANCH = "only-on-this-machine", "opencode/docs/ivy"
# From `gh pr create --help`. With no terminal it needs a title and a body, and without --head it would push.
GH = """
import argparse, json, os, sys
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("words", nargs=2)
for flag in ("--head", "--base", "--title", "--body-file"):
    parser.add_argument(flag, required=True)
parser.add_argument("--repo")
given, log = parser.parse_args(), os.path.expanduser("~/gh.json")
assert given.words == ["pr", "create"] and given.body_file == "-"
if os.path.exists(os.path.expanduser("~/logged-out")):
    print("To get started with GitHub CLI, please run:  gh auth login", file=sys.stderr) or sys.exit(4)
print("Warning: 2 uncommitted changes", file=sys.stderr)
if os.path.exists(os.path.expanduser("~/refusing")):
    sys.exit("pull request create failed: GraphQL: No commits between them")
given.repo = given.repo or os.environ.get("GH_REPO")
if os.path.exists(log):
    sys.exit(f'a pull request for branch "{given.head}" into branch "{given.base}" already exists:\\nhttps://github.com/acme/api/pull/7')
json.dump({**vars(given), "body": sys.stdin.read()}, open(log, "w"))
print("https://github.com/acme/api/pull/7")
"""


@pytest.fixture
def remote(home):
    git(home.path, "init", "--bare", "--initial-branch=main", "remote.git")
    return home.path / "remote.git"


@pytest.fixture
def project(home, remote):
    project = repository(home.project())
    git(project, "remote", "add", "origin", remote)
    git(project, "push", "-u", "origin", "main")
    write(project, {".env": f"KEY={SECRET}\n"})
    return project


@pytest.fixture
def gh(home, monkeypatch):
    write(home.path, {"gh.py": GH, "ssh_config": "Host github.com-work\n  HostName ssh.github.com\n"})
    script(home.path / "bin/ssh", f'exec {need("ssh", "openssh-client")} -F {home.path}/ssh_config "$@"')
    script(home.path / "bin/gh", f'exec {sys.executable} {home.path}/gh.py "$@"')
    monkeypatch.setenv("PATH", f"{home.path}/bin:{os.environ['PATH']}")
    return lambda: json.loads((home.path / "gh.json").read_text())


def push(message="", pull_request=False, runs_hooks=True):
    return review.push(ledger.require("docs", "ivy"), None, runs_hooks, message, pull_request, False)


def pushed_files(remote, branch=BRANCH):
    return set(git(remote, "diff", "--name-only", f"main...{branch}").split())


def test_each_push_builds_on_the_last_whatever_the_teammate_has_rewritten(home, project, remote):
    git(project, "tag", "--annotate", "-m", "Private", "private")
    for key, value in (
        ("push.followTags", "true"),
        ("remote.origin.mirror", "true"),
        ("remote.origin.push", "+refs/*:refs/*"),
    ):
        git(project, "config", key, value)
    commit(tree := member_with_a_worktree(project), {"one.txt": "1"}, "Its own")
    write(tree, {"two.txt": "2"})
    assert f"to origin, as {BRANCH}" in home.cli("team", "push", "docs", "ivy", "-m", "Typed").stdout
    assert git(remote, "log", "-2", "--format=%s", BRANCH) == "Typed\nIts own" and not git(tree, "status", "--short")
    assert push().was_there and work_of(home)["ivy"]["stage"] == "pushed"
    first = git(remote, "rev-parse", BRANCH)
    git(tree, "reset", "--hard", "main")
    commit(tree, {"three.txt": "3"})
    push()
    assert pushed_files(remote) == {"three.txt"} and first in git(remote, "rev-list", BRANCH)
    assert git(remote, "for-each-ref", "--format=%(refname:short)").split() == ["main", BRANCH]
    git(project, "pull", "--no-rebase", "origin", BRANCH)
    assert work_of(home)["ivy"]["stage"] == "merged"


@pytest.mark.parametrize("how", ["--squash", "--no-ff", pytest.param("reformatted", marks=posix)])
def test_a_pull_request_that_has_come_back_counts_as_merged_whatever_is_edited_next(home, project, remote, how):
    if how == "reformatted":
        script(project / ".git/hooks/pre-commit", "echo formatted > app.py; git add app.py")
    write(tree := member_with_a_worktree(project), {"app.py": "its own\n", "one.txt": "1"})
    assert push().changed_by_hooks == ("app.py",) * (how == "reformatted") and push().was_there
    (project / ".git/hooks/pre-commit").unlink(missing_ok=True)
    commit(project, {"before.txt": ""})
    git(project, "merge", "--no-ff" if how == "reformatted" else how, "--no-commit", f"origin/{BRANCH}")
    commit(project, {})
    commit(project, {"app.py": "edited since\n"})
    git(project, "push")
    assert work_of(home)["ivy"]["stage"] == "merged"
    write(tree, {"one.txt": "2"})
    assert push().branch == f"{BRANCH}-2" and pushed_files(remote, f"{BRANCH}-2") == {"one.txt"}
    assert git(remote, "rev-list", "--count", f"main..{BRANCH}-2") == "1"
    assert review.merge("docs", "ivy").files == 1 and (project / "app.py").read_text() == "edited since\n"


@pytest.mark.parametrize("had_a_secret", [False, True])
def test_somebody_elses_commit_is_never_pushed_over(home, project, remote, had_a_secret):
    commit(tree := member_with_a_worktree(project), {"one.txt": SECRET * had_a_secret})
    write(tree, {"one.txt": "1"})
    push()
    git(home.path, "clone", "--branch", BRANCH, remote, "theirs")
    commit(home.path / "theirs", {"reviewer.txt": ""})
    git(home.path / "theirs", "push")
    git(project, "fetch")
    commit(tree, {"two.txt": "2"})
    with pytest.raises(TrayError, match="never forced") as refusal:
        push()
    git(tree, *str(refusal.value).split("`")[1].split()[1:])
    push()
    assert pushed_files(remote) == {"one.txt", "two.txt", "reviewer.txt"}
    assert SECRET.encode() not in all_that_is_reached(remote, "--all")


def test_a_later_teammate_of_that_name_gets_a_branch_of_its_own(project, remote):
    for file in ("first.txt", "second.txt"):
        write(kept_worktree(project), {file: file})
        push()
        review.discard("docs", "ivy")
    assert (pushed_files(remote), pushed_files(remote, f"{BRANCH}-2")) == ({"first.txt"}, {"second.txt"})


@pytest.mark.parametrize("where", ["a file", "the message", "the user's own commit", "a removed file"])
def test_no_secret_reaches_the_remote_even_with_no_verify(project, remote, where):
    if where == "the user's own commit":
        commit(project, {"oops": SECRET})
        git(project, "rm", "oops")
        commit(project, {})
    commit(tree := kept_worktree(project), {"work.txt": SECRET if "file" in where else "clean"})
    if where == "a removed file":
        commit(tree, {"work.txt": "clean"})
        assert push(runs_hooks=False).left_out_commits and pushed_files(remote) == {"work.txt"}
    else:
        with pytest.raises(TrayError, match=r"A secret from \.env \(KEY\).*nothing was pushed"):
            push(SECRET * (where == "the message"), runs_hooks=False)
    assert SECRET.encode() not in all_that_is_reached(remote, "--all")


def test_no_unpushed_commit_of_the_users_goes_along_from_the_target_or_another_branch(home, project, remote):
    git(project, "switch", "-c", "experiment")
    commit(project, {"experiment.txt": "e"})
    git(project, "switch", "main")
    commit(project, {"mine.txt": "m"})
    write(kept_worktree(project, base="experiment~0"), {"work.txt": "w"})
    said = home.cli("team", "push", "docs", "ivy", "--no-verify", code=1).stderr
    assert "1 unpushed commit of main" in said and b"mine.txt" not in all_that_is_reached(remote, "--all")
    git(project, *said.split("`")[1].split()[1:])
    push()
    assert pushed_files(remote) == {"work.txt"}


def test_they_go_along_on_request(home, project, remote):
    commit(project, {"mine.txt": "m"})
    write(kept_worktree(project), {"work.txt": "w"})
    assert "1 commit" in home.cli("team", "push", "docs", "ivy", "--yes").stdout
    assert pushed_files(remote) == {"mine.txt", "work.txt"}


@pytest.mark.parametrize("the_remote", ["is behind", "is empty"])
def test_a_secret_that_the_user_has_committed_is_theirs_to_publish(home, project, remote, the_remote):
    if the_remote == "is empty":
        git(remote, "update-ref", "-d", "refs/heads/main")
        git(project, "update-ref", "-d", "refs/remotes/origin/main")
    commit(project, {"settings.py": SECRET})
    write(kept_worktree(project), {"work.txt": "w"})
    said = home.cli("team", "push", "docs", "ivy", "--yes", code=1).stderr
    assert "A secret from .env (KEY) is in settings.py" in said and "push that value yourself" in said
    assert "Have it" not in said and not git(remote, "for-each-ref", f"refs/heads/{BRANCH}")
    git(project, "push", "origin", "main")
    push()
    assert pushed_files(remote) == {"work.txt"}


def test_a_first_push_to_an_empty_remote_takes_the_history(home, project):
    git(home.path, "init", "--bare", "new.git")
    git(project, "remote", "set-url", "origin", home.path / "new.git")
    git(project, "update-ref", "-d", "refs/remotes/origin/main")
    write(kept_worktree(project), {"work.txt": "w"})
    assert git(home.path / "new.git", "rev-parse", push().branch)


def test_later_commits_of_the_users_stay_behind_and_do_not_stop_it(project, remote):
    write(kept_worktree(project), {"work.txt": "w"})
    commit(project, {"mine.txt": "m"})
    push()
    assert pushed_files(remote) == {"work.txt"}


def test_what_the_target_has_pulled_may_go_to_a_fork_that_lacks_it(home, project):
    git(home.path, "init", "--bare", "fork.git")
    git(project, "remote", "add", "mine", home.path / "fork.git")
    git(project, "config", "remote.pushDefault", "mine")
    write(kept_worktree(project), {"work.txt": "w"})
    assert push().remote == "mine"


def test_work_from_a_remote_branch_that_is_ahead_keeps_its_place(project, remote):
    commit(project, {"upstream.txt": "u"})
    git(project, "push")
    git(project, "reset", "--hard", "HEAD~")
    commit(kept_worktree(project, base="origin/main"), {"work.txt": "w"}, "Its own")
    push()
    assert git(remote, "log", "--format=%s", f"main..{BRANCH}") == "Its own"


@posix
def test_a_git_that_is_killed_as_it_notes_the_push_leaves_no_lock(project):
    write(kept_worktree(project), {"work.txt": ""})
    script(hook := project / ".git/hooks/reference-transaction", "! grep -q refs/remotes || kill -KILL $PPID")
    with pytest.raises(TrayError, match="git was killed"):
        push()
    hook.unlink()
    assert not list((project / ".git").rglob("*.lock")) and git(project, "rev-parse", f"origin/{push().branch}")


def test_the_users_hooks_can_stop_it(home, project, remote):
    write(kept_worktree(project), {"work.txt": ""})
    for hook in ("pre-commit", "pre-push"):
        script(project / ".git/hooks" / hook, f"echo No, says {hook}; exit 1")
        done = home.cli("team", "push", "docs", "ivy", code=1)
        assert f"No, says {hook}" in done.stdout + done.stderr and not git(remote, "branch", "--list", BRANCH)
        (project / ".git/hooks" / hook).rename(project / ".git/hooks/pre-push")
    home.cli("team", "push", "docs", "ivy", "--no-verify")


def test_what_has_changed_since_the_look_is_not_pushed_and_what_has_landed_is_no_work(home, project):
    write(tree := member_with_a_worktree(project), {"work.txt": ""})
    home.cli("team", "diff", "docs", "ivy")
    write(tree, {"late.txt": ""})
    assert "has changed in late.txt" in home.cli("team", "push", "docs", "ivy", code=1).stderr
    review.merge("docs", "ivy", Choices(review.read_changes("docs", "ivy", False).review))
    assert "nothing to push" in home.cli("team", "push", "docs", "ivy", code=1).stderr


@posix
def test_a_pull_request_is_opened_once_and_a_failure_of_gh_gives_the_address(home, project, remote, gh, monkeypatch):
    monkeypatch.setenv("GH_REPO", "another/project")
    git(project, "config", "remote.origin.pushurl", remote)
    git(project, "config", "remote.origin.url", "https://me:hunter2-password@github.com/acme/api.git")
    write(kept_worktree(project), {"work.txt": ""})
    (home.path / "logged-out").touch()
    said = home.cli("team", "push", "docs", "ivy", "--pr", code=1).stdout
    assert "gh auth login" in said and f"at https://github.com/acme/api/compare/main...{BRANCH}?expand=1" in said
    (home.path / "logged-out").replace(home.path / "refusing")
    assert push(pull_request=True).pull_request.error.startswith("pull request create failed")
    (home.path / "refusing").unlink()
    assert push("--title $(id)\n\nThe body", True).pull_request.result == "opened"
    assert [gh()[key] for key in ("head", "base", "title", "body", "repo")] == [
        BRANCH,
        "main",
        "--title $(id)",
        "The body",
        None,
    ]
    assert push(pull_request=True).pull_request.result == "was_open"
    assert review.read_changes("docs", "ivy", False).pull_request.endswith("/pull/7")


@posix
def test_from_a_fork_it_asks_the_repository_that_the_target_follows(project, remote, gh):
    git(project, "remote", "set-url", "origin", "git@github.com:acme/api.git")
    git(project, "remote", "add", "mine", "git@github.com:me/api.git")
    git(project, "config", "remote.mine.pushurl", remote)
    git(project, "config", "remote.pushDefault", "mine")
    write(kept_worktree(project), {"work.txt": ""})
    assert push(pull_request=True).remote == "mine"
    assert (gh()["head"], gh()["repo"]) == (f"me:{BRANCH}", "github.com/acme/api")


@posix
@pytest.mark.parametrize(("remote_name", "default"), [("upstream", "base"), ("origin", "acme/api")])
def test_from_a_fork_that_the_target_follows_it_asks_ghs_default(home, project, gh, remote_name, default):
    git(project, "remote", "set-url", "origin", "git@github.com-work:me/api.git")
    git(project, "remote", "add", "upstream", "git@github.com-work:acme/api.git")
    git(project, "config", f"remote.{remote_name}.gh-resolved", default)
    pull_requests.open_one(project, ledger.Pushed("origin", BRANCH), "main", "Title", "")
    assert (gh()["head"], gh()["repo"]) == (f"me:{BRANCH}", "github.com/acme/api")


PAGES = {
    "ssh://git@altssh.bitbucket.org:443/acme/api": "https://bitbucket.org/acme/api/pull-requests/new?"
    "source=a/b%23&dest=main",
    "ssh://git@github.com:22/acme/api": "https://github.com/acme/api/compare/main...a/b%23?expand=1",
    "git@gitlab.com:group/sub/api.git": "https://gitlab.com/group/sub/api/-/merge_requests/new?"
    "merge_request%5Bsource_branch%5D=a/b%23&merge_request%5Btarget_branch%5D=main",
    "https://me@bitbucket.org/acme/api.git": "https://bitbucket.org/acme/api/pull-requests/new?source=a/b%23&dest=main",
    "http://forge.example:3000/acme/api.git/": "http://forge.example:3000/acme/api/compare/main...a/b%23?expand=1",
    "C:/repositories/api.git": "",
    "/srv/api.git": "",
}


def test_without_gh_it_gives_the_page_of_each_kind_of_site(project, monkeypatch):
    found = pull_requests.finding.find
    monkeypatch.setattr(pull_requests.finding, "find", lambda name: None if name in ("gh", "ssh") else found(name))
    for address, page in {**PAGES, "git@work:acme/api": "https://git.example/new"}.items():
        git(project, "remote", "set-url", "origin", address)
        printed = "remote: Open one at:\nremote:   https://git.example/new  " * ("work:" in address)
        assert pull_requests.open_one(project, ledger.Pushed("origin", "a/b#"), "main", "", printed).url == page
