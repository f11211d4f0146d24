"""When the machine is kept awake: the policy, the keeper on a real engine, and the tray on GNOME's session manager."""

import sys
import threading
import time
import types

import pytest
from msgspec.structs import replace

from opencode_tray.core.actions.auto import awake_policy, keep_awake
from opencode_tray.core.actions.auto.awake_policy import LINGER_SECONDS, NEAR_SECONDS, PATIENCE_SECONDS, Need, need_of
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.base.settings import Phone, Power, Recovery, Settings
from opencode_tray.core.service import client
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import Instance, Session, SessionInfo, Snapshot
from opencode_tray.core.state.model.waits import Wait
from opencode_tray.core.state.model.work import Failure, Work
from opencode_tray.core.system.sleep_timer import MaySuspend
from opencode_tray.core.watch.engine import Engine
from opencode_tray.tray.menu.build import view_of
from tests.support import turns
from tests.support.desktops import power
from tests.support.model import run
from tests.support.states import KILLED, NORMAL, NOW, changed, instance, play, request
from tests.support.waiting import wait_for

HOUR = 3600
WORKING = Session("root", activity="working", since=NOW)
ASKS = {"requests": (request(),)}
OFF = Settings(power=Power(keep_awake=False))


def with_sessions(*sessions, host=None):
    return Snapshot().with_instance(replace(host or instance(), sessions={each.id: each for each in sessions}))


def subagent(name, activity="working", **more):
    return Session(name, SessionInfo(parent="root"), activity, **more)


def waiting(ready_at, asked_by="user", session="ses_1"):
    return Wait(session, SessionInfo(), NOW, Failure("limit", ready_at), session, "1", ready_at, asked_by=asked_by)


@pytest.mark.parametrize(
    ("sessions", "is_needed"),
    [
        ([WORKING], True),
        ([Session("root"), Session("other", activity="failed")], False),
        ([replace(WORKING, **ASKS)], False),
        ([replace(WORKING, **ASKS), replace(WORKING, id="other")], True),
        ([WORKING, subagent("a", **ASKS)], False),
        ([WORKING, subagent("a", **ASKS), subagent("b")], True),
        ([WORKING, subagent("a", "idle")], True),
        ([Session("root"), subagent("a")], True),
        ([replace(WORKING, work=Work(loop="bash: ls"))], False),
        ([WORKING, subagent("a", work=Work(loop="bash: ls"))], False),
        ([replace(WORKING, work=Work(loop="bash: ls", is_loop_dismissed=True))], True),
        ([replace(WORKING, activity="stalled", since=NOW - 600)], True),
        ([replace(WORKING, activity="stalled", since=NOW - HOUR)], False),
        ([replace(WORKING, since=NOW - HOUR), subagent("a", "stalled")], False),
        ([replace(WORKING, since=NOW - HOUR), subagent("a", "stalled"), subagent("b")], True),
        ([replace(WORKING, activity="retrying", retry_at=NOW + 5 * HOUR + 300)], True),
        ([replace(WORKING, activity="retrying", retry_at=NOW - HOUR)], False),
        ([WORKING, subagent("a", "retrying", retry_at=NOW + 48 * HOUR)], False),
        ([replace(WORKING, activity="retrying", since=NOW - 5 * HOUR)], True),
        ([replace(WORKING, activity="retrying", since=NOW - 24 * HOUR)], False),
    ],
)
def test_only_an_agent_that_can_get_on_needs_the_machine(sessions, is_needed):
    assert need_of(with_sessions(*sessions), NOW).is_now == is_needed
    assert need_of(replace(with_sessions(*sessions), settings=OFF), NOW) == Need()


def test_a_request_that_the_phone_can_answer_needs_the_machine_for_an_hour():
    state = with_sessions(replace(WORKING, requests=(request(first_seen=NOW),)))
    state = replace(state, settings=Settings(phone=Phone(answers=True)))
    assert need_of(state, NOW + HOUR - 1).is_now and not need_of(state, NOW + HOUR).is_now


@pytest.mark.parametrize(
    ("host", "need"),
    [
        (instance(health="suspended"), Need(linger_seconds=LINGER_SECONDS)),
        (instance(health="unresponsive"), Need(linger_seconds=PATIENCE_SECONDS)),
        (Instance("devbox:1-0", "serve"), Need(linger_seconds=LINGER_SECONDS)),
        (Instance("http://devbox:1", "remote", url="http://devbox:1"), Need(linger_seconds=LINGER_SECONDS)),
        (Instance("http://127.0.0.1:1", "remote", url="http://127.0.0.1:1"), Need(is_now=True)),
        (Instance("http://[::1]:1", "remote", url="http://[::1]:1"), Need(is_now=True)),
    ],
)
def test_its_server_must_run_and_may_be_on_this_machine(host, need):
    assert need_of(with_sessions(WORKING, host=host), NOW) == need


def test_a_carry_on_needs_the_machine_once_it_is_near():
    far = Snapshot(waits=(waiting(NOW + 9 * HOUR),))
    assert need_of(far, NOW) == Need(False, NOW + 3 * HOUR, LINGER_SECONDS)
    assert [need_of(far, NOW + hours * HOUR).is_now for hours in (2.9, 3, 9.1, 10)] == [False, True, True, False]
    assert not need_of(Snapshot(waits=(waiting(NOW + HOUR, asked_by=None),)), NOW).is_in_sight
    overdue_and_near = (waiting(NOW - 2 * HOUR), waiting(NOW + HOUR, session="ses_2"))
    assert need_of(Snapshot(waits=overdue_and_near), NOW).is_now


@pytest.mark.parametrize(
    ("restarts", "ending", "is_needed"), [(True, KILLED, True), (False, KILLED, False), (True, NORMAL, False)]
)
def test_a_crash_in_mid_turn_needs_it_until_the_restart(restarts, ending, is_needed):
    start = Snapshot(Settings(recovery=Recovery(auto_restart=restarts)))
    state, _ = play(instance(), changed(turns.started("ses_1")), observations.Exited("1", ending, None), state=start)
    assert [need_of(state, NOW + seconds).is_now for seconds in (100, HOUR)] == [is_needed, False]
    assert need_of(play(observations.Restarting("1", True), state=state)[0], NOW + HOUR).is_now


def test_a_battery_that_wavers_at_the_mark_stays_low():
    was_low, seen = False, []
    for percent in (21, 20, 21, None, 21, 5, 90):
        seen.append(was_low := awake_policy.is_low(percent, was_low))
    assert seen == [False, True, True, False, False, True, False]


class Rig:
    """A real engine and keeper, on a machine that notes what is asked of it."""

    def __init__(self, monkeypatch, state):
        self.percent, self.asked, self.on_hold = None, [], lambda: None
        machine = types.SimpleNamespace(sleep_inhibitor=lambda: self, battery_percent=lambda: self.percent)
        monkeypatch.setattr(keep_awake, "host", machine)
        self.engine = Engine(state)
        self.keeper = keep_awake.AwakeKeeper(self.engine)
        self.engine.subscribe(self.keeper)
        self.engine.start()
        self.post(observations.Found(instance()))

    def hold(self):
        self.asked.append("hold")
        self.on_hold()
        return "a fake"

    def release(self):
        self.asked.append("release")

    def post(self, observation):
        self.engine.post(turns.as_read(observation, self.engine.snapshot, time.time()))
        return self.engine.settled()

    def says(self, words):
        wait_for(lambda: view_of(self.engine.snapshot, False).rows[0].label == words, words)


def has_a_thread():
    return any(each.name == "awake" for each in threading.enumerate())


@pytest.fixture
def rig(monkeypatch):
    made = []
    yield lambda **state: made.append(Rig(monkeypatch, Snapshot(**state))) or made[0]
    made[0].keeper.stop()
    wait_for(lambda: not has_a_thread())
    made[0].engine.stop()


def test_one_hold_spans_the_gaps_between_turns_and_the_setting_ends_it(rig, monkeypatch):
    monkeypatch.setattr(awake_policy, "LINGER_SECONDS", HOUR)
    monkeypatch.setattr(keep_awake, "_CHECK_SECONDS", HOUR)
    machine = rig()
    assert not has_a_thread()
    for rounds, step in enumerate([turns.started("ses_1"), turns.finished("ses_1")] * 3, 1):
        machine.post(changed(step))
        wait_for(lambda: machine.asked == ["hold"] * rounds, lambda: machine.asked)  # noqa: B023
    machine.says("All idle · 1 new · keeping awake")
    machine.post(observations.SettingsRead(OFF))
    machine.says("All idle · 1 new")
    wait_for(lambda: not has_a_thread())
    assert machine.asked[-1] == "release"


def test_a_low_battery_wins_until_the_mains_is_back_and_nothing_is_left_at_the_end(rig, monkeypatch):
    monkeypatch.setattr(awake_policy, "LINGER_SECONDS", 0.05)
    monkeypatch.setattr(keep_awake, "_CHECK_SECONDS", 0.01)
    machine = rig()
    machine.post(changed(turns.started("ses_1")))
    for percent, words, asked in (
        (50, "keeping awake", "hold"),
        (20, "low battery, may sleep", "release"),
        (None, "keeping awake", "hold"),
    ):
        machine.percent = percent
        machine.says(f"1 working · {words}")
        assert machine.asked[-1] == asked
    machine.post(changed(turns.stopped("ses_1")))
    machine.says("All idle")
    wait_for(lambda: not has_a_thread())


def test_a_timer_that_cannot_be_held_off_is_shown_in_place_of_the_claim_and_only_while_it_matters(rig, monkeypatch):
    def refuse():
        raise MaySuspend("swayidle", "Turn it off.")

    monkeypatch.setattr(awake_policy, "LINGER_SECONDS", 0.05)
    machine = rig()
    machine.on_hold = refuse
    machine.post(changed(turns.started("ses_1")))
    wait_for(lambda: machine.engine.snapshot.problems)
    labels = [getattr(each, "label", "") for each in view_of(machine.engine.snapshot, False).rows]
    assert labels[0] == "1 working" and any("swayidle's own timer may suspend" in each for each in labels)
    machine.post(changed(turns.stopped("ses_1")))
    wait_for(lambda: not machine.engine.snapshot.problems)


def test_a_far_carry_on_starts_the_hold_with_no_change_to_prompt_it(rig):
    machine = rig(waits=(waiting((near_at := time.time() + 0.5) + NEAR_SECONDS),))
    wait_for(lambda: machine.engine.snapshot.keeps_awake)
    assert time.time() >= near_at


def test_a_system_that_hangs_delays_nothing_and_one_with_no_method_is_no_problem(rig, monkeypatch):
    machine, answers, pauses = rig(), threading.Event(), []

    def refuse():
        answers.wait()
        raise TrayError("There is no way.")

    def note_the_pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 8:
            machine.keeper.stop()

    machine.on_hold = refuse
    monkeypatch.setattr(machine.keeper._changed, "wait", note_the_pause)
    machine.post(changed(turns.started("ses_1")))
    wait_for(lambda: machine.asked)
    machine.post(changed(turns.started("ses_2")))
    machine.says("2 working")
    answers.set()
    wait_for(lambda: not has_a_thread())
    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60]
    assert not (state := machine.engine.settled()).problems and not state.keeps_awake


# The tray, in a hurry and with a battery that the test writes.
HURRIED = """
import os, pathlib, runpy
from opencode_tray.core.actions.auto import awake_policy, keep_awake
from opencode_tray.core.system.linux import battery
battery.SUPPLIES = pathlib.Path(os.environ["HOME"], "supplies")
awake_policy.LINGER_SECONDS = keep_awake._CHECK_SECONDS = keep_awake._LONGEST_PAUSE_SECONDS = 0.3
runpy.run_module("opencode_tray.tray", run_name="__main__")
"""


@pytest.mark.only_on("linux")
def test_gnome_is_held_while_opencode_works_and_not_after_the_tray_is_killed(home, opencode1, tray):
    power.private_bus(home).start()
    opencode1.configure(permission={"bash": "ask"})
    server, running = opencode1.serve(), tray(command=[sys.executable, "-P", "-c", HURRIED])

    def expect(is_held):
        def is_so():
            return [each[1:] for each in gnome.holds()] == [("OpenCode Tray", 4)] * is_held

        running.until(lambda: is_so() and running.status()["keeps_awake"] == is_held, f"held to be {is_held}")

    running.instance(sight="stream")
    server.prompt("<<hold first>>" + run("touch it") + "<<hang>>")
    running.session("working")
    gnome = power.GnomeSession(home)  # late, as at login
    expect(True)
    assert "Keeping this machine awake." in home.cli("status").stdout
    assert "ok   Keep awake:     through GNOME's session manager" in home.cli("doctor").stdout

    opencode1.model.release("first")
    asked = running.request()
    expect(False)
    home.cli("approve", asked["id"])
    expect(True)

    power.set_supply(home.path / "supplies", "BAT0", capacity=9, status="Discharging")
    expect(False)
    assert view_of(next(client.snapshots()), False).rows[0].label == "1 working · low battery, may sleep"
    power.set_supply(home.path / "supplies", "BAT0", status="Charging")
    expect(True)
    home.configure(power={"keep_awake": False})
    expect(False)
    home.configure()
    expect(True)

    gnome.stop()
    gnome = power.GnomeSession(home)
    expect(True)
    assert "awake" not in str(running.status()["problems"])
    running.process.kill()
    wait_for(lambda: not gnome.holds(), gnome.holds)


def test_a_tray_that_has_seen_no_agent_work_has_loaded_none_of_this(home, fake_server, tray):
    home.configure(opencode={"urls": [(server := fake_server()).url]})
    running = tray(command=[sys.executable, "-v", "-P", "-m", "opencode_tray.tray"])

    def is_loaded():
        printed = running.process.output.read_text(encoding="utf-8", errors="replace")
        return any(f"{name}' #" in printed for name in ("keep_awake", "awake_policy", "inhibitor", "battery"))

    running.instance(sight="stream")
    assert not is_loaded()
    server.turn("ses_1", True)
    running.until(is_loaded)
