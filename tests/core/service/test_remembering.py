"""Alarms, failed sessions and what was running outlast the tray."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.opencode import logfile
from opencode_tray.core.opencode.own_prompts import RESUME
from opencode_tray.core.service import client
from opencode_tray.core.service.channel import control
from opencode_tray.core.service.storage import history
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import SessionInfo
from opencode_tray.core.state.model.endings import UNKNOWN
from opencode_tray.core.system.host import host
from opencode_tray.core.wording.status import status_document
from opencode_tray.tray.cli import status
from opencode_tray.tray.menu.build import view_of
from opencode_tray.tray.notices.from_events import notice_for
from tests.support import turns
from tests.support.home import CLI
from tests.support.model import run, step
from tests.support.states import KILLED, changed, instance, play
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")


def record():
    return paths.state_dir() / "watch.json"


def kill_once_it_has_saved(running, text):
    wait_for(lambda: record().exists() and text in record().read_text())
    running.process.kill()
    running.process.wait()


def titles_of_the_notifications():
    state = next(client.snapshots())
    return [notice.title for event in history.read() if (notice := notice_for(event, state))]


@pytest.mark.parametrize("is_killed", [False, True], ids=["quit", "killed"])
@pytest.mark.long_for("v1-quit", "v2-killed")
def test_a_crash_and_a_failed_session_stand_until_they_are_dismissed(home, watched, standins, tray, is_killed):
    (server, running), mortal = watched, standins.mortal("billing")
    running.instance(pid=mortal.pid)
    session = server.prompt("<<fail 401>>")
    running.session("failed")
    mortal.kill()
    running.event("OpenCodeKilled")
    kill_once_it_has_saved(running, "SIGKILL") if is_killed else running.quit()
    assert json.loads(home.cli("status", "--json").stdout)["summary"] == "1 down · 1 failed"

    running = tray()
    assert running.instance(sight="stream")["sessions"][0]["id"] == session
    assert running.status()["summary"] == "1 down · 1 failed" and running.status()["ended"][0]["pid"] == mortal.pid
    assert len(running.events("OpenCodeKilled")) == len(running.events("SessionFailed")) == 1
    home.cli("dismiss")
    running.quit()
    (running := tray()).instance(sight="stream")
    assert running.status()["state"] == "healthy"


def test_what_became_of_a_turn_while_the_tray_was_down_is_found(home, model, watched, tray):
    server, running = watched
    mended, doomed = server.prompt("<<fail 401>>"), server.prompt("<<hold it>><<fail 400>>")
    running.session("failed", id=mended), running.session("working", id=doomed)
    running.quit()
    server.prompt("Try again", mended)
    unseen = server.prompt("Unseen <<fail 400>>")
    model.release("it")
    wait_for(lambda: model.prompts("Try again") and model.prompts("Unseen") and not server.busy_sessions())
    running = tray()
    running.event("SessionFailed", session=doomed), running.event("SessionFailed", session=unseen)
    assert {each["id"] for each in running.sessions() if each["state"] == "failed"} == {doomed, unseen}


@pytest.mark.long_for("v1")
def test_with_no_tray_a_command_knows_that_a_turn_has_ended_meanwhile(home, model, watched):
    server, running = watched
    done, doomed = server.prompt("<<hold it>><<say Done>>"), server.prompt("<<hold it>><<fail 400>>")
    running.session("working", id=done), running.session("working", id=doomed)
    running.quit()
    model.release("it")
    wait_for(lambda: not server.busy_sessions())
    wait_for(lambda: json.loads(home.cli("status", "--json").stdout)["summary"] == "1 failed · 1 new")
    assert home.cli("abort", done).stdout == "No turn was running.\n"
    assert running.has_one("SessionFinished", session=done)


@pytest.mark.long_for("v1")
def test_the_next_tray_knows_what_a_waiting_session_has_cost(watched, tray):
    server, running = watched
    session = server.prompt(step("glob", pattern="*") + run("ls"))
    cost = running.until(lambda: running.session("needs_permission", id=session)["cost"])
    running.quit()
    running = tray()
    running.until(lambda: running.session("needs_permission", id=session)["cost"] >= cost)


def test_status_puts_each_interrupted_session_under_its_own_instance():
    begun = (
        changed(turns.described(f"ses_{n}", SessionInfo(title=f"Job {n}")), turns.started(f"ses_{n}"), key=n)
        for n in "12"
    )
    deaths = observations.Exited("1", KILLED), observations.Exited("2", KILLED)
    state, _ = play(instance(1), instance(2, directory="/work/web"), *begun, *deaths)
    text = "\n".join(status._status_lines(status_document(state)))
    assert re.findall(r"PID \d|Job \d", text) == ["PID 1", "Job 1", "PID 2", "Job 2"]


@pytest.mark.long
def test_a_plain_terminals_unwatched_failure_is_shown_once_and_its_unwatched_rejection_is_quiet(home, opencode1, tray):
    pid, running = opencode1.terminal(), tray()
    running.instance(sight="log")
    running.quit()
    opencode1.type("<<fail 400>>")
    wait_for(lambda: "level=ERROR" in logfile.path_for(os.environ).read_text())
    (running := tray()).session("failed")
    home.cli("dismiss")
    running.quit()
    (running := tray()).instance(sight="log")
    assert running.status()["state"] == "healthy"

    opencode1.type(run("touch no"))
    running.request()
    running.quit()
    home.wait_for_pane("work", "Allow once")
    home.tmux("send-keys", "-t", "work", "Escape")
    wait_for(lambda: "Allow once" not in home.tmux("capture-pane", "-p", "-t", "work"))
    opencode1.type("/exit")
    wait_for(lambda: not host.identify(pid))
    (running := tray()).event("OpenCodeStopped")
    assert running.status()["state"] == "off"


@pytest.mark.long
def test_a_2x_terminal_is_reopened_on_its_session(home, opencode2, tray):
    opencode2.use_a_free_service_port()
    pid, running = opencode2.terminal(), tray()
    running.instance(kind="serve", sight="stream")
    opencode2.type("Hello")
    session = running.event("SessionFinished")["session"]
    service = running.instance(kind="serve")["pid"]
    kill_once_it_has_saved(running, session)
    os.kill(pid, signal.SIGKILL), os.kill(service, signal.SIGKILL)
    wait_for(lambda: not host.identify(pid) and not host.identify(service))
    tray().event("ReopenOffered")
    home.cli("reopen")
    home.wait_for_pane("work", "The model has spoken.")


@pytest.mark.long_for("v1")
def test_a_busy_server_that_died_unwatched_is_unknown_and_comes_back_locked(home, model, watched, tray):
    server, running = watched
    session = server.prompt("<<hold it>>")
    running.session("working")
    wait_for(lambda: model.turns)
    running.quit()
    server.process.kill(), server.process.wait()

    running = tray()
    assert running.event("OpenCodeStopped", pid=server.pid).items() >= {"reason": "Unknown", "unwatched": True}.items()
    assert (running.status()["state"], running.status()["interrupted"][0]["id"]) == ("attention", session)
    assert "hunter2" not in record().read_text()
    home.cli("resume", session)
    running.event("SessionFinished", session=session)
    assert "it has a new one" in running.event("OpenCodeRestarted")["text"]
    assert len(model.prompts(RESUME)) == 1 and running.instance(port=server.port)["health"] == "healthy"
    assert server.http.get("/api/info", auth=None).status_code == 401
    running.quit()
    assert len(tray().events("OpenCodeStopped")) == 1


def test_a_turn_that_finished_unwatched_before_its_server_ended_is_not_interrupted(model, watched, tray):
    server, running = watched
    server.prompt("<<hold it>>")
    running.session("working")
    running.quit()
    model.release("it")
    wait_for(lambda: not server.busy_sessions())
    server.process.terminate(), server.process.wait()
    running = tray()
    running.event("OpenCodeStopped")
    assert running.status()["interrupted"] == []


def test_with_no_tray_at_all_a_session_that_died_unwatched_can_be_resumed(home, model, opencode1, tray):
    server, running = opencode1.serve(), tray()
    session = server.prompt("<<hold it>>")
    running.session("working")
    running.quit()
    server.process.kill(), server.process.wait()
    assert "Resumed" in home.cli("resume", session).stdout
    assert [each["reason"] for each in tray().events("OpenCodeStopped")] == ["Unknown"]


@pytest.mark.long
def test_after_a_logout_there_is_one_calm_offer_to_reopen_what_ran(home, model, opencode1, tray):
    os.environ.update(XDG_RUNTIME_DIR=str(home.path), WAYLAND_DISPLAY="display")
    (display := home.path / "display").touch()
    server, terminal, running = opencode1.serve(), opencode1.terminal("web"), tray()
    failed, session = server.prompt("<<fail 400>>"), server.prompt("Then <<hold it>>")
    running.session("failed"), running.session("working", id=session), running.instance(pid=terminal, sight="log")
    wait_for(lambda: model.prompts("Then"))
    os.kill(terminal, signal.SIGHUP)  # one goes just before the tray, and one after it
    running.event("OpenCodeStopped", pid=terminal)
    kill_once_it_has_saved(running, "NormalExit")
    server.process.kill(), server.process.wait()
    history.path().unlink()
    display.touch()

    running = tray()
    running.event("ReopenOffered")
    status = running.status()
    assert sorted(each["name"] for each in status["reopenable"]) == ["api", "web"]
    assert (status["summary"], status["problems"]) == ("1 interrupted · 1 failed", [])
    assert titles_of_the_notifications() == ["OpenCode can be reopened"]
    (offer,) = view_of(next(client.snapshots()), False).rows[2:3]
    assert (offer.label, offer.children[0].label) == ("▲ 2 instances to reopen", "Reopen and resume 1 session")

    home.cli("reopen", "--resume")
    running.event("SessionFinished", session=session)
    home.wait_for_pane("work", "ctrl+p")
    running.until(lambda: sorted(each["name"] for each in running.status()["instances"]) == ["api", "web"])
    assert running.session("failed")["id"] == failed
    assert "nothing to reopen" in home.cli("reopen").stdout


def test_a_killed_tray_is_named_by_status_doctor_and_the_next_start(home, tray):
    kill_once_it_has_saved(tray(), "pid")
    assert "tray was killed" in home.cli("status").stdout
    assert "It was killed" in subprocess.run([*CLI, "doctor"], capture_output=True, text=True).stdout
    home.cli("abort", "--all")  # which saves what it has found
    running = tray()
    running.event("TrayKilled")
    assert titles_of_the_notifications() == ["The tray was killed"]
    assert "note Problems:" in subprocess.run([*CLI, "doctor"], capture_output=True, text=True).stdout
    running.quit()
    assert "killed" not in home.cli("status").stdout


def test_an_idle_terminal_that_was_closed_meanwhile_is_logged_and_quiet():
    state, events = play(observations.LastRunLoaded(gone=((instance(kind="tui"), None),)))
    assert [(each.reason, notice_for(each, state)) for each in events] == [("Unknown", None)]


def test_an_instance_that_ran_beside_a_dead_one_does_not_take_its_place():
    busy = play(instance(1), changed(turns.started("ses_1")))[0].instances["1"]
    recalled = observations.LastRunLoaded(gone=((busy, None),), living=(instance(2),))
    state, _ = play(recalled, instance(2))
    assert (state.ended[0].ending, state.ended[0].alarm, state.interrupted[0].host_key) == (UNKNOWN, "attention", None)


def test_restarting_the_first_of_two_dead_servers_in_one_folder_leaves_the_seconds_alarm():
    deaths = instance(1), instance(2), observations.Exited("1", KILLED), observations.Exited("2", KILLED)
    state, _ = play(*deaths, observations.Restarting("1"), instance(3))
    assert [(each.alarm, each.successor) for each in state.ended] == [(None, "3"), ("down", None)]


@pytest.mark.parametrize("text", ["", '{"version": 2}'], ids=["damaged", "newer"])
def test_a_record_that_cannot_be_read_is_kept_and_taken_in_once_it_can(standins, tray, text):
    mortal, running = standins.mortal(), tray()
    running.instance(pid=mortal.pid)
    mortal.kill()
    running.state("down")
    running.quit()
    good = record().read_bytes()
    record().write_text(text)
    running = tray()
    running.instance(pid=standins.mortal("web").pid)
    assert "watch.json" in running.status()["problems"][0] and record().read_text() == text
    record().write_bytes(good)
    running.until(lambda: (running.status()["state"], running.status()["problems"]) == ("down", []))


def test_a_history_of_a_newer_version_is_reported_and_left_as_it_is(home, standins, tray):
    history.path().write_text(text := '{"format":"opencode-tray-history","version":2}\n')
    standins.mortal()
    running = tray()
    wait_for(lambda: "newer opencode-tray" in "".join(running.status()["problems"]))
    assert "newer opencode-tray" in home.cli("events", code=1).stderr and history.path().read_text() == text


def test_a_bridge_of_a_newer_version_is_reported_and_left_as_it_is(standins, tray):
    terminal = standins.mortal(arguments=["folder"])
    (bridge := paths.state_dir() / "bridges" / f"{terminal.pid}.json").parent.mkdir(parents=True)
    bridge.write_text('{"version": 2}')
    running = tray()
    running.until(lambda: "newer opencode-tray" in "".join(running.status()["problems"]))
    terminal.kill()
    running.until(lambda: not running.status()["problems"])
    running.quit()
    assert bridge.exists()


def test_deleting_the_state_folder_makes_no_second_tray_and_loses_no_alarm(home, standins, tray):
    mortal, running = standins.mortal(), tray()
    running.instance(pid=mortal.pid)
    mortal.kill()
    wait_for(lambda: record().exists() and "SIGKILL" in record().read_text())
    paths.state_dir().rename(home.path / "trash")
    wait_for(lambda: record().exists() and control.address_file().exists())
    assert "already running" in home.cli("--headless", code=1).stderr
    assert running.status()["state"] == "down" and "SIGKILL" in record().read_text()


def test_a_tray_that_has_lost_its_lock_to_another_gives_way(home, tray):
    first = tray()
    first.process.send_signal(signal.SIGSTOP)
    shutil.rmtree(paths.state_dir())
    second = tray()
    first.process.send_signal(signal.SIGCONT)
    assert first.process.wait(30) == 0 and second.status()["state"] == "off"


def test_a_command_whose_caller_has_gone_is_dropped(home, standins, tray):
    mortal, running = standins.mortal(), tray()
    running.instance(pid=mortal.pid)
    running.process.send_signal(signal.SIGSTOP)
    with pytest.raises(control.TrayError, match="did not answer"):
        control.call("Stop", {"target": mortal.pid}, timeout=0.2)
    running.process.send_signal(signal.SIGCONT)
    home.cli("mute")
    running.quit()
    assert mortal.poll() is None


def test_a_hook_that_times_out_leaves_no_orphan(home, standins, tray):
    home.configure(hook={"command": ["sh", "-c", "(sleep 4321 &); setsid sleep 4322"], "timeout_seconds": 1})
    standins.mortal()
    running = tray()
    running.until(lambda: "took over 1 s" in "".join(running.status()["problems"]))
    wait_for(lambda: not home.processes(lambda each: each.name() == "sleep"))


def test_a_headless_tray_whose_reader_has_stalled_ends_when_it_is_told_to(home, standins, tray):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        os.write(writer, bytes(2**20)), os.write(writer, b" ")
    os.set_blocking(writer, True)
    standins.mortal()
    running = tray(stdout=writer, stderr=subprocess.DEVNULL)
    running.event("OpenCodeStarted")
    running.quit()
    os.close(reader), os.close(writer)
