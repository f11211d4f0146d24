"""Everything else that can be done to a session, on real OpenCode."""

import os
import time

import pytest

from tests.support.model import run
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux", "darwin")
PRICE = 0.0042


def a_result(server, running, reply="The answer", session=None):
    running.instance(sight="stream", port=server.port)
    session = server.prompt(f"<<say {reply}>>", session)
    running.session("idle", id=session, unread=True, last_reply=reply)
    return session


def harmless_to_a_result(server, session):
    """The routes that begin no turn of the user's."""
    on = server.on
    if server.generation == 1:
        yield on(session, "shell", agent="build", command="echo hi")
        yield on(session, "message", noReply=True, parts=[{"type": "text", "text": "Only a note"}])
        note = on(session, "message", "GET")[-1]
        part = f"message/{note['info']['id']}/part/{note['parts'][0]['id']}"
        yield on(session, part, "PATCH", **{**note["parts"][0], "text": "Another note"})
        yield on(session, part, "DELETE")
        yield on(session, f"message/{note['info']['id']}", "DELETE")
        yield on(session, "abort")
        yield on(session, "", "PATCH", time={"archived": int(time.time() * 1000)})
    else:
        yield on(session, "shell", command="echo hi")
        yield on(session, "agent", agent="plan")
        yield on(session, "model", model={"providerID": "loop", "id": "mini"})
        yield on(session, "synthetic", text="Only a note", resume=False)
        note = on(session, "prompt", text="For later", resume=False)
        yield on(session, f"inbox/{note['id']}", "DELETE")
        yield on(session, "environment", "PUT", variables={"A": "b"})
        yield server.http.put(
            f"/api/experimental/session/{session}/instructions/entries/a", json={"value": "b"}
        ).raise_for_status()
        yield on(session, "generate", prompt="Aside")
        yield on(session, "interrupt")
        yield on(session, "", "PATCH", archived=True)


def test_what_begins_no_turn_leaves_a_result_alone(watched_either_way):
    server, running = watched_either_way()
    session = a_result(server, running)
    for number, _ in enumerate(harmless_to_a_result(server, session)):
        server.on(session, "", "PATCH", title=f"Title {number}")  # which shows that it has been read again
        running.session("idle", title=f"Title {number}", unread=True, last_reply="The answer", text="")
    assert running.told_of(session) == ["SessionFinished"]


def test_a_fork_an_undo_a_command_and_a_deletion(opencode, watched_either_way):
    opencode.configure(command={"again": {"template": "<<say By a command>>"}})
    server, running = watched_either_way()
    session = a_result(server, running, "The second", a_result(server, running, "The first"))
    fork = server.on(session, "fork")["id"]
    running.session("idle", id=fork, cost=0, unread=False)
    running.session("idle", id=a_result(server, running, "Its own", fork), cost=PRICE)

    server.undo(session)
    running.session("idle", id=session, unread=False, last_reply="The first")
    server.on(session, "unrevert") if server.generation == 1 else server.on(session, "revert", "DELETE")
    running.session("idle", id=session, unread=False, last_reply="The second")
    server.undo(session)
    server.on(
        session,
        "command",
        **({"command": "again", "arguments": ""} if server.generation == 1 else {"name": "again", "text": ""}),
    )
    running.session("idle", id=session, unread=True, last_reply="By a command")

    at_work = server.prompt("<<hold it>>")
    running.session("working")
    for each in (at_work, session):
        server.on(each, "", "DELETE")
    running.until(lambda: [each["id"] for each in running.sessions()] == [fork])
    assert running.status()["summary"].endswith(" · 1 new")
    running.until(lambda: [len(running.told_of(each)) for each in (session, fork, at_work)] == [3, 1, 0])


def test_a_moved_session_asks_in_its_new_folder_and_the_move_is_no_finish(home, opencode, tray):
    home.repository()
    server, running, elsewhere = opencode.serve(), tray(), home.project("api/web")
    session = a_result(server, running)
    if opencode.generation == 1:
        body = {"sessionID": session, "destination": {"directory": str(elsewhere)}}
        server.http.post("/experimental/control-plane/move-session", json=body).raise_for_status()
    else:
        server.on(session, "move", directory=str(elsewhere))
    running.session("idle", directory=str(elsewhere), unread=True)
    server.prompt(run("touch here"), session, elsewhere)
    home.cli("approve", running.session("needs_permission", directory=str(elsewhere))["requests"][0]["id"])
    wait_for((elsewhere / "here").exists)
    assert running.event("PermissionAsked")["directory"] == str(elsewhere)
    running.until(lambda: running.told_of(session) == ["SessionFinished"] * 2)


def test_a_session_is_one_row_whichever_server_runs_renames_or_deletes_it(opencode, tray):
    first, second, running = opencode.serve(), opencode.serve(), tray()
    session = a_result(first, running)
    second.prompt("<<hold it>><<say From the second>>", session)
    running.until(lambda: [each["state"] for each in running.instance(pid=second.pid)["sessions"]] == ["working"])
    for title in ("Renamed", "Renamed again"):  # the first may show only because the turn's start is being read
        first.on(session, "", "PATCH", title=title)
        running.session("working", title=title)
    opencode.model.release("it")
    running.session("idle", last_reply="From the second")
    running.until(lambda: [each["pid"] for each in running.events("SessionFinished")] == [first.pid, second.pid])
    assert len(running.sessions()) == 1
    first.on(session, "", "DELETE")
    running.until(lambda: running.status()["summary"] == "All idle" and not running.sessions())


def test_an_imported_session_is_no_finish(opencode2, tray):
    server, running = opencode2.serve(), tray()
    session = a_result(server, running)
    exported = server.http.get(f"/api/experimental/session/{session}/export").json()["data"]
    server.on(session, "", "DELETE")
    running.until(lambda: not running.sessions())
    server.http.post("/api/experimental/session/import", json=exported).raise_for_status()
    running.session("idle", last_reply="The answer", unread=False)
    assert running.has_one("SessionFinished")


@pytest.mark.only_on("linux")
def test_a_result_that_is_read_in_opencode_is_seen_only_if_somebody_is_there(home, opencode2, desktop, tray):
    def view_later(session):
        idle = server.on(session, method="GET")["time"]["idle"]
        wait_for(lambda: time.time() > idle / 1000 + 3.5)
        server.on(session, "view", idle=idle)

    server, nowhere = opencode2.serve(), tray(env={"DISPLAY": ""})
    unseen = a_result(server, nowhere)
    view_later(unseen)
    seen = a_result(server, nowhere, "Another")
    nowhere.quit()
    running = tray()
    running.session("idle", id=seen, tokens=1000)
    assert home.start(["xdotool", "key", "shift"]).wait() == 0
    view_later(seen)
    running.session("idle", id=seen, unread=False)
    running.session("idle", id=unseen, unread=True)


@pytest.mark.only_on("linux")
def test_a_killed_terminal_reopens_on_the_session_that_it_showed(home, model, opencode1, tray):
    pid, running = opencode1.terminal(), tray()
    sessions = []
    for title in ("Apples", "Bananas"):
        model.title = title
        opencode1.type(f"<<say About {title}>>")
        sessions.append(running.session("idle", title=title)["id"])
        opencode1.type("/new")
        wait_for(lambda: home.tmux("display", "-p", "-t", "work", "#{pane_title}") == "OpenCode")
    opencode1.type("/sessions")
    home.wait_for_pane("work", "Apples")
    home.tmux("send-keys", "-t", "work", "Down", "Enter")
    home.wait_for_pane("work", "About Apples")
    home.tmux("set-option", "-t", "work", "remain-on-exit", "on")
    wait_for(lambda: "Apples" in home.tmux("display", "-p", "-t", "work", "#{pane_title}"))
    os.kill(pid, 9)
    running.state("down")
    home.cli("restart", pid)
    (reopened,) = wait_for(
        lambda: home.processes(lambda each: "--session" in each.cmdline() and each.name().startswith("opencode"))
    )
    assert sessions[0] in reopened.cmdline()
