"""Teams and worktrees for tests."""

import json
import subprocess
from pathlib import Path

from opencode_tray.core.teams.work import worktrees
from tests.support import needs
from tests.support.model import step


def git(folder, *arguments, check=True):
    options = ["user.name=Test", "user.email=test@example.invalid", "protocol.file.allow=always"]
    command = [needs.need("git"), *(word for each in options for word in ("-c", each)), "-C", folder, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="surrogateescape")
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())


def commit(folder, files, message="A change"):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)


def repository(folder, files=None):
    git(folder, "init", "--initial-branch=main")
    commit(folder, files or {"app.py": "one\ntwo\nthree\n", "notes.txt": "notes\n", ".gitignore": ".env\nbuild/\n"})
    return folder


def kept_worktree(project, name="ivy", team="docs"):
    """As if its teammate had left."""
    tree = worktrees.plan(str(project), team, name, "Fix the login\nand more")
    worktrees.create(tree)
    return tree.path


def spawn(home, name="alice", *options, prompt="Hello", backend="headless", code=0, **more):
    given = ["--prompt", prompt] if prompt else []
    place = ["--team", "docs", "--dir", home.project(), "--backend", backend]
    done = home.cli("spawn", name, *place, *given, *options, "--json", code=code, **more)
    return done.stderr if code else json.loads(done.stdout)


def report(text, team="docs"):
    return step("send_message", team_name=team, type="message", recipient="team-lead", content=text, summary="Report")


def servers(home):
    return home.processes(lambda each: "serve" in each.cmdline() and each.name().startswith("opencode"))
