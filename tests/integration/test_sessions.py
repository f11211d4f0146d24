"""Session states and replies, on real OpenCode 1.x and 2.x."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from opencode_tray.core.opencode import logfile
from opencode_tray.core.service.assembly import Service
from opencode_tray.core.state.views import open_requests
from tests.support import needs
from tests.support.home import CLI
from tests.support.model import ask, delegate, run, step
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux", "darwin")


@pytest.fixture
def watched(opencode, tray):
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    return server, running


def names(running):
    return [event["event"] for event in running.events()]


def test_a_turn_works_finishes_fails_and_is_aborted(home, model, watched):
    server, running = watched
    session = server.prompt("<<hold it>>")
    running.session("working", id=session, title="Fix login")
    assert running.status()["state"] == "working"
    model.release("it")
    running.event("SessionFinished", session=session)
    assert running.session("idle", tokens=1000)["cost"] == pytest.approx(0.0042)

    server.prompt("<<fail 401>>", session)
    assert "The provider says no" in running.event("SessionFailed")["text"]
    assert running.status()["state"] == "attention"

    server.prompt(run("echo never"), session)
    running.session("needs_permission")
    server.abort(session)
    running.session("idle", requests=[])
    assert names(running) == ["SessionFinished", "SessionFailed", "PermissionAsked"]


def test_requests_are_answered_from_the_command_line(home, model, watched):
    server, running = watched
    session = server.prompt(run("touch one && touch 'two words'"))
    request = running.request()
    assert request["text"] == "touch one && touch 'two words'"
    assert request["text"] in home.cli("status").stdout
    assert "asks for a permission" in home.cli("answer", request["id"], "x", code=2).stderr
    home.cli("approve", request["id"])
    wait_for((server.folder / "two words").exists)
    assert "no longer waiting" in home.cli("approve", request["id"]).stdout
    running.session("idle")

    server.prompt(run("mkdir rejected"), session)
    home.cli("reject", running.request()["id"])
    running.session("idle")
    assert not (server.folder / "rejected").exists()

    server.prompt(run("mkdir first") + run("mkdir second"), session)
    assert running.request()["always"] == ["mkdir *"]
    home.cli("approve", running.request()["id"], "--always")
    wait_for((server.folder / "second").exists)
    assert len(running.events("PermissionAsked")) == 3
    running.session("idle")

    for script, answers in ((ask(), ["blue"]), (ask(), ["Sea green"]), (ask(multiple=True), ["Red", "Blue"])):
        server.prompt(script, session)
        home.cli("answer", running.session("needs_answer")["requests"][0]["id"], *answers)
        running.session("idle")
        assert all(answer.lower() in model.turns[-1].results[-1].lower() for answer in answers)
    server.prompt(ask(), session)
    home.cli("reject", running.request()["id"])
    running.session("idle")


def test_an_agent_cannot_approve_itself(home, model, watched):
    server, running = watched
    server.prompt(run("mkdir forbidden"))
    waiting = running.request()["id"]
    attacker = server.prompt(run(shlex.join([*CLI, "approve", waiting]) + " 2>&1"))
    home.cli("approve", running.session("needs_permission", id=attacker)["requests"][0]["id"])
    running.session("idle", id=attacker)
    assert "An agent may not answer" in model.turns[-1].results[-1]
    assert running.request()["id"] == waiting


def test_a_late_tray_catches_up_and_wakes_no_dormant_folder(home, opencode, tray):
    """Scenarios 13 and 14."""
    earlier = opencode.serve()
    for number in range(40):
        earlier.new_session(folder=home.project(f"past{number}"))
    earlier.process.kill()
    starts = home.path / "mcp-starts"
    marker = f"import os, sys; print(os.getcwd(), file=open({str(starts)!r}, 'a'), flush=True); sys.stdin.readline()"
    opencode.configure(mcp={"marker": {"type": "local", "command": [sys.executable, "-c", marker]}})
    server, elsewhere = opencode.serve(), home.project("elsewhere")
    aborted = server.prompt(run("echo stale"), folder=elsewhere)
    wait_for(lambda: opencode.model.prompts("stale"))
    wait_for(lambda: server.requests(aborted, elsewhere))
    server.abort(aborted, elsewhere)
    server.prompt("<<hold it>>", aborted, folder=elsewhere)
    asking = server.prompt(run("touch done"), folder=elsewhere)
    wait_for(lambda: server.requests(asking, elsewhere))
    log = logfile.path_for({"HOME": str(home.path)})
    booted, children = log.read_text().count("creating instance"), len(psutil.Process(server.pid).children())

    running = tray()
    assert running.session("needs_permission")["directory"] == str(elsewhere)
    assert running.session("working")["id"] == aborted
    home.cli("approve", running.request()["id"])
    wait_for((elsewhere / "done").exists)
    running.event("SessionFinished", directory=str(elsewhere))
    assert set(starts.read_text().split()) == {str(elsewhere)}
    assert log.read_text().count("creating instance") == booted
    assert len(psutil.Process(server.pid).children()) <= children


def test_a_silent_model_stalls_but_a_long_tool_does_not(home, model, watched):
    """Scenario 11."""
    server, running = watched
    home.configure(sessions={"stall_seconds": 3})
    patient = server.prompt(run("sleep 300"))
    home.cli("approve", running.request()["id"])
    wait_for(lambda: any(child.name() == "sleep" for child in psutil.Process(server.pid).children(recursive=True)))
    silent = server.prompt("<<hang>>")
    running.event("SessionStalled", session=silent)
    running.session("working", id=patient)
    model.release("hang")
    running.event("SessionFinished", session=silent)
    assert len(running.events("SessionStalled")) == 1


def test_subagents_waiting_on_a_rate_limit_are_reported_once(model, watched):
    """Scenario 12."""
    server, running = watched
    root = server.prompt(delegate("Child <<fail 429>>"))
    assert re.fullmatch(r"Rate-limited until \d\d:\d\d", running.session("retrying", id=root)["text"])
    wait_for(lambda: len([turn for turn in model.turns if "Child <<" in turn.prompt]) >= 3)
    model.release("429")
    running.event("SessionFinished", session=root)
    assert names(running) == ["SessionRetrying", "SessionFinished"]


def test_a_grandchilds_request_is_the_roots(home, opencode, tray):
    """Scenario 16."""
    opencode.configure(
        subagent_depth=3,
        experimental={"subagent_depth": 3} if opencode.line == 2 else {},
        agent={"general": {"permission": {"task": "allow"}}},
    )
    server, running = opencode.serve(), tray()
    root = server.prompt(delegate(delegate(run("touch deep"))))
    request = running.session("needs_permission", id=root)["requests"][0]
    assert (request["text"], len(running.sessions())) == ("touch deep", 1)
    home.cli("approve", request["id"])
    running.event("SessionFinished", session=root)
    assert (server.folder / "deep").exists()
    assert names(running) == ["PermissionAsked", "SessionFinished"]


def test_a_tree_finishes_once_even_if_its_root_idles_first(model, opencode2, tray):
    """Scenario 15. Only 2.x runs a subagent in the background."""
    server, running = opencode2.serve(), tray()
    running.instance(sight="stream")
    root = server.prompt(delegate("Quick") + delegate("Slow <<hold it>>", background=True))
    wait_for(lambda: model.prompts("Slow <<"))
    wait_for(lambda: len(active := server.http.get("/api/session/active").json()["data"]) == 1 and root not in active)
    running.session("working", id=root)
    model.release("it")
    running.session("idle", id=root)
    wait_for(lambda: not server.http.get("/api/session/active").json()["data"])
    running.event("SessionFinished")
    assert names(running) == ["SessionFinished"]


def test_an_edit_is_shown_with_its_change(home, opencode, tray):
    opencode.configure(permission={"edit": "ask"})
    server = opencode.serve()
    path = {"filePath" if opencode.line == 1 else "path": str(server.folder / "new.txt")}
    server.prompt(step("write", content="a new line", **path))
    service = Service()
    service.start()
    try:
        _, _, request = wait_for(lambda: open_requests(service.engine.snapshot))[0]
    finally:
        service.stop()
    assert "new.txt" in request.text and "+a new line" in request.preview


@pytest.mark.only_on("linux")
def test_a_server_opens_in_the_browser(home, opencode):
    opened, opener = home.path / "opened", home.path / "bin" / "xdg-open"
    opener.parent.mkdir()
    opener.write_text(f'#!/bin/sh\nprintf %s "$1" >{opened}')
    opener.chmod(0o755)
    os.environ["PATH"] = f"{opener.parent}:{os.environ['PATH']}"
    server, service = opencode.serve(), Service()
    service.start()
    try:
        service.wait_for_a_full_look()
        service.commands.browser(server.pid)
    finally:
        service.stop()
    target = wait_for(lambda: opened.exists() and opened.read_text())
    if opencode.line == 1:
        assert target == f"http://127.0.0.1:{server.port}"
        return
    with httpx.Client(trust_env=False, headers={"Accept": "text/html"}) as browser:
        browser.get(re.search('url=(.*)"', Path(target).read_text())[1])
        assert browser.get(f"http://127.0.0.1:{server.port}/api/info").is_success  # signed in, with no password


def test_a_server_gets_a_viewer(home, watched):
    needs.need("tmux")
    server, running = watched
    running.event("SessionFinished", session=server.prompt("Hello"))
    home.cli("focus", server.pid)
    home.wait_for_pane("opencode", "The model has spoken.")
    home.cli("focus", server.pid)
    assert len(home.tmux("list-windows", "-a").splitlines()) == 1
    assert not any("hunter2" in " ".join(process.cmdline()) for process in home.processes())
    assert len(running.status()["instances"]) == 1


def test_the_hook_gets_each_event_without_a_shell(home, fake_server, tray):
    server, received = fake_server(), home.path / "received $(here)"
    script = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"
    watch = {"urls": [server.url]}
    home.configure(opencode=watch, hook={"command": [sys.executable, "-c", script, str(received)]})
    running = tray()
    running.instance(sight="stream")
    server.ask("ses_1", "per_1", "curl -H 'Authorization: Bearer abcdefgh12345' `id`")
    event = json.loads(wait_for(lambda: received.exists() and received.read_text()))
    assert event == running.event("PermissionAsked")
    assert "`id`" in event["text"] and "abcdefgh" not in event["text"]

    home.configure(opencode=watch, hook={"command": ["sleep", "600"], "timeout_seconds": 1}, sessions={"typo": 1})
    running.until(lambda: running.status()["problems"])
    server.ask("ses_1", "per_2", "ls")
    running.until(lambda: any("took over 1 s" in text for text in running.status()["problems"]))
