"""What real sessions are doing and what they did, through each of their sources."""

import json
import sys
import time

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.service import client
from opencode_tray.tray.menu.build import view_of
from tests.support.model import delegate, run, step, todos
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux", "darwin")
KEY = "sk-" + "a1B2" * 8
WAIT = "until [ -e ../go ]; do sleep 0.1; done"
TASK = (
    f"Use {KEY}. "
    + todos("completed", "in_progress", "pending", "cancelled")
    + run("touch one two")
    + run(WAIT)
    + delegate(run("touch three") + "<<say Not this>>")
    + f"<<say Fixed it with {KEY}>>"
)


def allow_everything(opencode):
    opencode.configure(
        permission={"bash": "allow", "external_directory": "allow"},
        **({"experimental": {"todo": True}} if opencode.generation == 2 else {}),
    )
    opencode.home.repository()


def at_work(home, running, began):
    (session,) = running.until(lambda: [each for each in running.sessions() if WAIT in (each["tool"] or "")])
    assert session["tool"].partition(": ")[0] in ("bash", "shell")
    assert (session["todos"], session["files_changed"]) == ({"done": 1, "total": 3}, 2)
    assert session["last_prompt"].startswith("Use [redacted]. ") and not session["unread"]
    assert began - 1 < session["since"] < (home.project() / "one").stat().st_mtime
    return session


def check_a_whole_turn(home, tray, running, send):
    began = time.time()
    send(TASK)
    session = at_work(home, running, began)
    running.quit()
    running = tray()  # which has to read what it has missed
    at_work(home, running, began)
    assert "1/3 todos · 2 files changed" in home.cli("status").stdout

    waited = time.time() - (home.project() / "one").stat().st_mtime
    (home.project().parent / "go").touch()
    finish = running.event("SessionFinished")
    assert (finish["reply"], finish["files_changed"]) == ("Fixed it with [redacted]", 3)
    assert waited < finish["seconds"] < time.time() - began + 1
    running.quit()

    assert "done, new" in home.cli("status").stdout
    running = tray()
    running.session("idle", id=session["id"], unread=True, last_reply="Fixed it with [redacted]", tool=None)
    assert running.status()["summary"].endswith("1 new")
    assert not [path for path in paths.state_dir().iterdir() if path.is_file() and KEY in path.read_text()]
    return running, session["id"]


@pytest.mark.long_for("v1")
def test_a_turn_counts_its_own_files_once_and_not_those_of_a_session_beside_it(home, opencode, tray):
    def write(name):
        return step("write", **{"filePath" if opencode.generation == 1 else "path": name}, content=name)

    allow_everything(opencode)
    server, running, folder = opencode.serve(), tray(), home.project("api/src")
    running.instance(sight="stream")
    first = server.prompt(
        write("both") + write("by_tool") + run(f"date >>both; touch by_command; {WAIT}"), None, folder
    )
    wait_for((folder / "by_command").exists)
    second = server.prompt(write("theirs"), None, folder)
    assert running.event("SessionFinished", session=second)["files_changed"] == 1
    (home.project() / "go").touch()
    assert running.event("SessionFinished", session=first)["files_changed"] == 3

    (home.project() / "go").unlink()
    running.quit()  # so that both are read late, in any order
    third = server.prompt(run(f"touch started; {WAIT}") + "<<hang>>", None, folder)
    wait_for((folder / "started").exists)
    server.prompt(write("not its own"), None, folder)
    wait_for((folder / "not its own").exists)
    (home.project() / "go").touch()

    def counts():
        (instance,) = json.loads(home.cli("status", "--json").stdout)["instances"]
        return [each["files_changed"] for each in instance["sessions"] if each["id"] == third]

    assert wait_for(lambda: [each for each in counts() if each]) == [1]


@pytest.mark.long_for("v2")
def test_a_server_shows_a_turn_and_its_result_across_restarts_of_the_tray(home, opencode, tray):
    allow_everything(opencode)
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    running, session = check_a_whole_turn(home, tray, running, server.prompt)
    running.instance(sight="stream")

    server.prompt("<<say Again>>", session)
    assert running.event("SessionFinished", reply="Again")["files_changed"] == 0
    home.cli("stop", server.pid)
    assert [each["last_reply"] for each in running.status()["unhosted_results"]] == ["Again"]
    assert home.cli("next").stdout.endswith("\n\nAgain\n")
    assert home.cli("next").stdout == "Nothing needs you.\n"


@pytest.mark.long
def test_a_plain_terminal_shows_the_same_with_no_set_up(home, opencode1, tray):
    allow_everything(opencode1)
    opencode1.terminal()
    running, session = check_a_whole_turn(home, tray, tray(), opencode1.type)
    assert "Marked 1 result" in home.cli("seen", session).stdout
    assert not running.session("idle")["unread"]

    running.instance(sight="log")
    assert "plugin install" in home.cli("prompt", session, "Go on", code=1).stderr
    home.configure(sessions={"loop_repeats": 4, "stop_loops": True})
    opencode1.type(step("glob", pattern="*.x") * 6 + "<<hold it>>")
    assert "Stop it in its terminal" in running.event("SessionLooping", tool="glob: *.x")["text"]
    assert "plugin install" in home.cli("abort", session, code=1).stderr
    running.session("working", looping=True)


@pytest.mark.long_for("v1")
def test_a_loop_is_told_once_and_stopped_only_on_request(home, model, opencode, tray):
    opencode.configure(permission={"bash": "allow"})
    home.configure(sessions={"loop_repeats": 4})
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    polling = server.prompt((run("echo . >> log; wc -l log") + run("true")) * 5)
    running.event("SessionFinished", session=polling)

    looping = server.prompt(run("echo same") * 9 + "<<hold it>>" + run("echo new") + "<<hold on>>")
    assert running.event("SessionLooping")["session"] == looping
    wait_for(lambda: len(model.turns[-1].results) == 9)
    assert running.status()["summary"].startswith("1 looping") and running.status()["state"] == "attention"
    running.quit()
    running = tray()
    running.instance(sight="stream")
    running.session("working", looping=True)
    model.release("it")
    running.session("working", looping=False)
    assert running.has_one("SessionLooping")

    home.configure(sessions={"loop_repeats": 4, "stop_loops": True})
    running.until(lambda: next(client.snapshots()).settings.sessions.stop_loops)
    runaway = server.prompt(run("echo again") * 200)
    assert running.event("SessionLooping", session=runaway)["text"].startswith("Stopping the turn.")
    running.session("idle", id=runaway)
    assert "stopped in a loop" in str(view_of(next(client.snapshots()), False).rows)
    assert server.busy_sessions() == [looping] and not running.events("SessionFinished", session=runaway)


def test_private_keeps_prompts_and_replies_out_of_all_that_is_stored_or_passed_on(home, opencode1, tray):
    hooked = home.path / "hooked"
    hook = [sys.executable, "-c", f"import sys; open({str(hooked)!r}, 'a').write(sys.stdin.read())"]
    home.configure(sessions={"private": True}, hook={"command": hook})
    server, running = opencode1.serve(), tray()
    running.instance(sight="stream")
    server.prompt("My diagnosis <<say The prognosis>>")
    assert running.session("idle", unread=True)["last_reply"] == "The prognosis"
    wait_for(lambda: hooked.exists() and "SessionFinished" in hooked.read_text())
    cut_off = server.prompt("Another diagnosis <<hold it>>")
    running.session("working", last_prompt="Another diagnosis <<hold it>>")
    server.process.kill()
    memory = paths.state_dir() / "memory.json"
    wait_for(lambda: memory.exists() and json.loads(memory.read_text())["interrupted"])
    assert "Restart it first" in home.cli("prompt", cut_off, "Go on", code=2).stderr
    running.quit()
    kept = "".join(path.read_text() for path in (hooked, *paths.state_dir().iterdir()) if path.is_file())
    assert "gnosis" not in kept + running.printed()
    assert len(json.loads(memory.read_text())["results"]) == 1


def test_a_compaction_leaves_a_result_alone_and_a_turn_behind_the_trays_back_replaces_it(opencode, tray):
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    session = server.prompt("<<say The answer>>")
    running.event("SessionFinished")
    before = running.session("idle")
    opencode.model.brain = lambda turn: "<<say ## Objective>>"  # 2.x takes no summary without that heading
    server.compact(session)
    running.until(lambda: not server.busy_sessions() and running.session("idle")["cost"] > before["cost"])
    running.session("idle", unread=True, last_reply="The answer", since=before["since"])
    running.quit()
    assert running.has_one("SessionFinished")

    opencode.model.brain = None
    server.prompt("<<say A newer one>>", session)
    wait_for(lambda: opencode.model.prompts("A newer one") and not server.busy_sessions())
    tray().session("idle", unread=True, last_reply="A newer one")


def test_a_loop_that_is_stopped_in_the_middle_of_a_command_still_ended_as_one(home, opencode1, tray):
    opencode1.configure(permission={"bash": "allow"})
    home.configure(sessions={"loop_repeats": 3})
    server, running = opencode1.serve(), tray()
    running.instance(sight="stream")
    session = server.prompt(run("echo >> log; test $(wc -l < log) -lt 5 || { touch stuck; sleep 600; }") * 5)
    wait_for((server.folder / "stuck").exists)
    running.session("working", looping=True)
    server.abort(session)
    running.session("idle")
    assert "stopped in a loop" in str(view_of(next(client.snapshots()), False).rows)
