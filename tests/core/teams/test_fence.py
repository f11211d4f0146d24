"""A teammate asks before it writes outside its worktree."""

import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.opencode.folders import opencode_dir
from opencode_tray.core.teams import fence, records, turns
from tests.support.model import delegate, run, step
from tests.support.teams import commit, git, repository, script, write
from tests.support.waiting import wait_for

posix_only = pytest.mark.only_on("linux", "darwin")
LEFT_BY_AN_ABORT = set()  # 1.x goes on listing them
IDENTITY = "-c user.name=Ann -c user.email=ann@example.invalid"
LOOSE_SUBAGENT = "---\ndescription: Loose\nmode: subagent\npermission:\n  external_directory: allow\n---\nDo it.\n"


def verdict(folder, users, project):
    fenced = fence.around(str(project), [("*", "allow"), *users])
    return [verdict for pattern, verdict in fenced if fnmatchcase(f"{Path(folder).as_posix()}/*", pattern)][-1]


@pytest.mark.parametrize("allowed", ["*", "**", "{home}/*", "{home}/proj*", "{project}/*", "{project}/src/*"])
def test_no_allow_of_the_users_opens_the_project_a_worktree_or_the_home_folder(home, allowed):
    project = home.project()
    users = [(allowed.format(home=home.path.as_posix(), project=project.as_posix()), "allow")]
    for folder in (project, project / "src", paths.teams_root() / "worktrees" / "docs" / "bob", home.path, "/srv"):
        assert verdict(folder, users, project) == "ask"
    for folder in (Path(tempfile.gettempdir(), "scratch"), opencode_dir("data") / "tool-output"):
        assert verdict(folder, users, project) == "allow"


def test_the_users_rules_for_a_folder_of_their_choosing_stay(home):
    scratch, notes = Path(tempfile.gettempdir(), "scratch"), home.path / "notes"
    users = [(f"{folder.as_posix()}/*", "deny") for folder in (scratch, home.project())]
    users.append((f"{notes.as_posix()}/*", "allow"))
    assert [verdict(each, users, home.project()) for each in (scratch, home.project(), notes)] == [
        "deny",
        "deny",
        "allow",
    ]


def test_a_command_is_on_the_project_only_if_it_names_that_very_folder():
    patterns = fence.commands_on_the_project(records.WorktreePlace("/app", "/teams/ann", "ann"))
    on_it = ["cp a /app", "echo >/app/a", "make DESTDIR=/app/out", "tee '/app/a b'"]
    others = ["cat src/app/main.py", "/app/.venv/bin/pytest -q", "ls /teams/ann/app"]
    assert [each for each in on_it + others if any(fnmatchcase(each, pattern) for pattern in patterns)] == on_it
    assert not fence.commands_on_the_project(records.WorktreePlace("/app", "/app/.teams/ann", "ann"))


def write_to(opencode, path):
    return step("write", **{"filePath" if opencode.generation == 1 else "path": str(path)}, content="x")


def outcome(home, steps):
    """Whether it asks, which is then refused, or ends its turn unasked."""
    home.cli("team", "send", "docs", "ann", steps)
    ann = records.load("docs", "ann")

    def asked():
        return {each.request.id for each in ann.api.activity_hints([ann.directory]) if each.request} - LEFT_BY_AN_ABORT

    wait_for(lambda: asked() or not turns.progress_of(ann).awaited)
    if not asked():
        return "unasked"
    LEFT_BY_AN_ABORT.update(asked())
    ann.api.abort(ann.session, ann.directory)
    wait_for(lambda: not any(each.session for each in ann.api.activity_hints([ann.directory])))
    return "asks"


@posix_only
def test_by_default_it_asks_before_it_writes_to_the_project(home, opencode, spawn):
    project = repository(home.project())
    spawn("ann", "--worktree")
    rules = records.load("docs", "ann").users_rules
    assert outcome(home, write_to(opencode, project / "app.py")) == "asks"
    home.cli("team", "restart", "docs", "ann")
    assert records.load("docs", "ann").users_rules == rules  # ours are not taken for the user's
    assert (project / "app.py").read_text() != "x"


@posix_only
@pytest.mark.parametrize(
    ("opencode", "backend"), [(1, "headless"), (2, "headless"), (2, "desktop")], indirect=["opencode"]
)
def test_it_asks_whatever_the_user_allows_but_not_for_ordinary_work(home, model, opencode, spawn, standins, backend):
    denied = home.path / "denied"
    allowed = {"*": "allow", "external_directory": {"*": "allow", f"{denied}/*": "deny"}}
    strict = {"mode": "subagent", "description": "Strict", "permission": {"external_directory": "deny"}}
    opencode.configure(permission=allowed, agent={"general": {"permission": {"*": "allow"}}, "strict": strict})
    write(opencode.config_dir, {"agents/loose.md": LOOSE_SUBAGENT})
    if backend == "desktop":
        standins.desktop()
        opencode.use_a_free_service_port()
    project = repository(home.project())
    commit(project, {"sub/main.py": ""})
    tree = Path(spawn("ann", "--worktree", "--dir", project / "sub", backend=backend)["directory"]).parent

    for steps in (
        write_to(opencode, project / "app.py"),
        write_to(opencode, tree.parent / "bob" / "app.py"),
        write_to(opencode, home.path / ".bashrc"),
        delegate(write_to(opencode, project / "app.py")),
        step("task", description="A job", subagent_type="loose", prompt=write_to(opencode, project / "app.py")),
        run(f"cd {project} && echo x > app.py"),
    ):
        assert outcome(home, steps) == "asks", steps
    with tempfile.TemporaryDirectory() as scratch:
        ordinary = write_to(opencode, tree / "new.py") + write_to(opencode, Path(scratch, "new.py"))
        ordinary += run(f"cd {tree} && git status") + write_to(opencode, opencode_dir("data") / "tool-output" / "t")
        forbidden = write_to(opencode, denied / "new.py")
        forbidden += step("task", description="A job", subagent_type="strict", prompt=write_to(opencode, project / "s"))
        assert outcome(home, ordinary + forbidden) == "unasked"
        assert Path(scratch, "new.py").exists() and (tree / "new.py").exists()
    assert not denied.exists() and not (project / "s").exists() and (project / "app.py").read_text() != "x"


@posix_only
def test_it_asks_before_a_command_on_the_project_and_an_edit_behind_a_link_or_of_a_skill(home, opencode, spawn):
    opencode.configure(permission={"bash": {"*": "allow", "rm *": "deny"}, "edit": {"*": "allow", "*.lock": "deny"}})
    write(opencode.config_dir, {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy\n---\nTidy up."})
    project, shared = repository(home.project()), home.project("shared")
    (project / "link").symlink_to(shared)
    commit(project, {"sub/main.py": ""})
    script(project / "build" / "tool", "touch built")
    tree = Path(spawn("ann", "--worktree", "--dir", project / "sub")["directory"]).parent

    for steps in (
        run(f"echo x > {project}/app.py"),
        run("sed -i s/one/x/ ~/projects/api/app.py"),
        delegate(run(f'git -C "{project}" rm app.py')),
        write_to(opencode, tree / "link" / "new.py"),
        write_to(opencode, opencode.config_dir / "skills" / "tidy" / "SKILL.md"),
    ):
        assert outcome(home, steps) == "asks", steps
    ordinary = run(f"{project}/build/tool --all 2>/dev/null && git add -A && git {IDENTITY} commit -m Built")
    forbidden = run(f"rm -f main.py --old={project}/app.py") + write_to(opencode, tree / "link" / "new.lock")
    assert outcome(home, ordinary + forbidden) == "unasked"
    assert git(tree, "log", "-1", "--format=%s") == "Built" and not any(shared.iterdir())


@posix_only
@pytest.mark.parametrize("opencode", [2], indirect=True)
def test_on_the_service_nothing_gets_out_by_a_link_or_a_command_and_no_deny_is_lost(home, opencode, spawn, standins):
    opencode.configure(permission={"bash": "allow"})
    standins.desktop()
    opencode.use_a_free_service_port()
    project, shared = repository(home.project()), home.project("shared")
    (project / "link").symlink_to(shared)
    commit(project, {"sub/main.py": ""})
    tree = Path(spawn("ann", "--worktree", "--dir", project / "sub", backend="desktop")["directory"]).parent

    by_the_link, command = write_to(opencode, tree / "link" / "new.py"), run(f"echo x > {project}/app.py")
    explores = by_the_link + write_to(opencode, tree / "explored.py")
    steps = by_the_link + write_to(opencode, "../link/new.py") + delegate(by_the_link)
    steps += step("task", description="A job", subagent_type="explore", prompt=explores)
    assert outcome(home, steps + write_to(opencode, "link/own.py")) == "unasked"
    assert not any(shared.iterdir()) and not (tree / "explored.py").exists() and (tree / "sub/link/own.py").exists()
    for steps in (write_to(opencode, shared / "new.py"), command, delegate(command)):
        assert outcome(home, steps) == "asks", steps

    opencode.configure(permission={"bash": {"*": "allow", "echo *": "deny"}})
    ann = records.load("docs", "ann")
    wait_for(lambda: any(each.agent and each.pattern == "echo *" for each in ann.api.permission_rules(ann.directory)))
    home.cli("team", "restart", "docs", "ann")
    assert outcome(home, command + run(f"printf x > {project}/app.py")) == "unasked"
    assert "x" not in (project / "app.py").read_text()
