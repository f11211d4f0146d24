import time

import pytest

from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state.model import Snapshot
from opencode_tray.core.system.host import host
from opencode_tray.core.watch.engine import Engine
from opencode_tray.tray.icon.notify import notifier, routes
from opencode_tray.tray.icon.notify.notice import plain
from tests.support.states import KILLED, NORMAL, asked, changed, instance
from tests.support.waiting import wait_for


@pytest.fixture
def heard(monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 0.05)
    engine, shown = Engine(Snapshot()), []
    engine.subscribe(notifier.Notifier(engine, lambda: shown.append))

    def play(*observations, until):
        for observation in observations:
            engine.post(observation)
        engine.start()
        wait_for(lambda: any(until in f"{each.title} {each.body}" for each in shown), lambda: shown)
        engine.stop()
        return shown

    return play


def lifetime(pid, kind, ending, project):
    return seen.Found(instance(pid, kind, f"/work/{project}")), seen.Exited(str(pid), ending)


def test_a_script_in_a_loop_is_heard_once(heard):
    loop = [step for pid in range(2, 40) for step in lifetime(pid, "run", NORMAL, "script")]
    shown = heard(*loop, *lifetime(1, "serve", KILLED, "api"), until="api was killed")
    assert [each.title for each in shown] == ["script stopped", "api was killed"]


def test_a_request_that_was_answered_before_its_turn_came_is_not_shown(heard):
    steps = (changed(asked()), changed(seen.Answered("ses_1", "per_1")), changed(asked("ls", "per_2")))
    assert [each.topic for each in heard(seen.Found(instance()), *steps, until='"ls"')] == ["per_2"]


def test_the_first_alarm_is_not_merged_into_milder_news(heard, monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 600)
    mild = [step for pid in (2, 3) for step in lifetime(pid, "serve", NORMAL, "web")]
    shown = heard(*mild, *lifetime(1, "serve", KILLED, "api"), until="(PID 1)")
    assert [each.title for each in shown] == ["web stopped", "api was killed"]


def test_a_mute_runs_out(heard):
    muted = (seen.Muted(time.time() - 1), *lifetime(1, "serve", KILLED, "api"))
    assert len(heard(*muted, until="api was killed")) == 1


@pytest.mark.parametrize(("failure", "fallbacks"), [(TrayError("no"), 1), (routes.Undecided("slow"), 0)])
def test_plyer_stands_behind_a_native_route_that_has_surely_failed(monkeypatch, failure, fallbacks):
    def native(_notice):
        raise failure

    monkeypatch.setattr(routes, "through_plyer", (tried := []).append)
    monkeypatch.setattr(host, "name", "linux")
    with pytest.raises(TrayError):
        routes.choose("auto", native)(plain("Title", "Body"))
    assert len(tried) == fallbacks
