"""When the tray keeps quiet, and when it speaks after all."""

import time
import types

import pytest

from opencode_tray.core.base.settings import Notifications, Settings
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import FOREVER, Snapshot
from opencode_tray.core.system.terminals import presence
from opencode_tray.core.system.terminals.context import terminal_context_of
from opencode_tray.core.watch.engine import Engine
from opencode_tray.tray.notices import deferred, in_the_window, notifier
from tests.support import turns
from tests.support.model import run
from tests.support.states import KILLED, asked, changed, instance
from tests.support.typists import Typist, is_watched
from tests.support.waiting import wait_for

EVERY_FINISH = Settings(notifications=Notifications(finished_after_seconds=0))


class Scene:
    def __init__(self):
        self.engine, self.shown, self.watched, self.looks = Engine(Snapshot(EVERY_FINISH)), [], set(), 0
        self.viewers, self.withdrawn = {}, []
        focus_probe = types.SimpleNamespace(
            is_watched=self._look,
            viewer_of=lambda _key, session: self.viewers.get(session),
            mark_seen=lambda each: self.post(observations.Seen(each)),
        )
        self.notifier = notifier.Notifier(self.engine, focus_probe, lambda: self._show)
        self.engine.subscribe(self.notifier)
        self.engine.start()
        self.post(observations.Found(instance(1, "tui")), observations.Found(instance(2, "tui", "/work/web")))

    def _look(self, pid, _session):
        self.looks += 1
        return pid in self.watched

    def _show(self, notice, _on_gone):
        self.shown.append(notice.title)
        return lambda: self.withdrawn.append(notice.title)

    def post(self, *observations):
        for each in observations:
            self.engine.post(turns.as_read(each, self.engine.settled(), time.time()))

    def finish(self, key="1", session=None):
        session = session or f"ses_{key}"
        self.post(changed(turns.started(session), key=key), changed(turns.finished(session), key=key))

    def hears(self, *titles):
        wait_for(lambda: len(self.shown) >= len(titles), lambda: self.shown)
        assert self.shown == list(titles)


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 0)
    monkeypatch.setattr(deferred, "LOOK_AGAIN_SECONDS", 0.05)
    yield (made := Scene())
    made.engine.stop()


def test_a_finish_that_was_watched_is_quiet_and_seen(scene):
    scene.watched = {1}
    scene.finish("1"), scene.finish("2")
    scene.hears("web finished")
    assert [each.session for each in scene.engine.settled().results] == ["ses_2"]


def test_so_is_one_in_a_viewer_that_we_opened_on_a_server(scene):
    scene.post(observations.Found(instance(3, "serve", "/work/shop")))
    scene.watched, scene.viewers = {77}, {"ses_3": 77}
    scene.finish("3"), scene.finish("2")
    scene.hears("web finished")
    assert [each.session for each in scene.engine.settled().results] == ["ses_2"]


def test_a_terminal_with_two_busy_sessions_may_be_showing_the_other(scene):
    scene.watched = {1}
    scene.post(changed(turns.started("ses_other")))
    scene.finish()
    scene.hears("api finished")


def test_when_focused_speaks_all_the_same(scene):
    scene.watched = {1}
    scene.post(
        observations.SettingsRead(Settings(notifications=Notifications(finished_after_seconds=0, when_focused=True)))
    )
    scene.finish()
    scene.hears("api finished")


def test_a_short_turn_is_quiet_but_unread(scene):
    scene.post(observations.SettingsRead(Settings()))
    scene.finish()
    scene.engine.settled()
    wait_for(lambda: scene.looks)
    scene.post(changed(asked(session="ses_2"), key="2"))
    scene.hears("web needs a permission")
    assert scene.engine.snapshot.results


def test_a_request_is_announced_once_the_user_has_left_it_and_only_if_it_still_waits(scene):
    scene.watched = {1, 2}
    scene.post(changed(asked()), changed(asked(request="per_2", session="ses_2"), key="2"))
    wait_for(lambda: scene.looks > 6)
    scene.post(observations.Answered("1", "per_1"))
    assert scene.engine.settled() and not scene.shown
    scene.watched = set()
    scene.hears("web needs a permission")


@pytest.mark.parametrize("how", ["shows another", "is closed", "is left alone", "leaves a damaged note"])
def test_a_request_that_the_window_shows_is_announced_only_once_the_window(scene, how):
    window = in_the_window.InView()
    window.tell(["ses_1"], time.time())
    wait_for(lambda: in_the_window.is_in_view("ses_1"))
    scene.post(changed(asked()), changed(asked(request="per_2", session="ses_2"), key="2"))
    scene.hears("web needs a permission")
    {
        "shows another": lambda: window.tell(["ses_2"], time.time()),
        "is closed": window.close,
        "is left alone": lambda: window.tell(["ses_1"], time.time() - presence.AWAY_SECONDS),
        "leaves a damaged note": lambda: in_the_window._path().write_text("{"),
    }[how]()
    scene.hears("web needs a permission", "api needs a permission")
    window.close()


def test_an_agent_has_one_notice_for_all_of_its_requests(scene):
    scene.post(changed(asked()))
    scene.hears("api needs a permission")
    scene.post(changed(asked("ls", "per_2"), asked("pwd", "per_3")))
    scene.post(changed(asked(request="per_4", session="ses_2"), key="2"))
    scene.hears("api needs a permission", "api made 3 requests", "web needs a permission")
    assert scene.withdrawn == ["api needs a permission"]
    scene.post(*(observations.Answered("1", f"per_{number}") for number in (1, 2, 3)))
    wait_for(lambda: scene.withdrawn[1:] == ["api made 3 requests"])


@pytest.mark.parametrize("project", [None, "/work/api"])
def test_the_end_of_a_mute_announces_what_still_waits_and_nothing_else(scene, project):
    scene.post(observations.Muted(FOREVER, project))
    scene.finish(session="ses_done")
    scene.post(changed(asked()), changed(asked(request="per_2", session="ses_2"), key="2"))
    scene.post(observations.Found(instance(3)), observations.Exited("3", KILLED))
    others = ["web needs a permission"] if project else []
    wait_for(lambda: len(scene.notifier._deferred._waiting) == 2 - len(others))
    scene.hears(*others)
    scene.post(observations.Answered("2", "per_2"), observations.Muted(None, project))
    scene.hears(*others, "api needs a permission")


@pytest.mark.only_on("linux")
def test_the_desktop_tells_whether_the_user_is_there(home, any_desktop, monkeypatch):
    any_desktop.in_a_terminal((typist := Typist(home, "agent")).command)
    seat = terminal_context_of(typist.pid)
    typist.has_focus_inside(any_desktop)
    assert presence.user_is_at(seat)
    monkeypatch.setattr(presence, "AWAY_SECONDS", 1.5)
    wait_for(lambda: not presence.user_is_at(seat))
    wait_for(lambda: any_desktop.type_a_line() or presence.user_is_at(seat))


@pytest.mark.only_on("linux")
@pytest.mark.long_for("v1")
def test_a_real_terminal_is_quiet_while_it_is_in_front_and_next_goes_back_to_it(home, desktop, opencode, tray):
    home.configure(notifications={"finished_after_seconds": 0})
    if opencode.generation == 2:
        opencode.use_a_free_service_port()
    running, other = tray(()), Typist(home, "other")
    terminal = opencode.terminal()
    desktop.in_a_terminal(["tmux", "attach", "-t", "work"])
    running.instance(sight="log" if opencode.generation == 1 else "stream")

    def while_present(condition):
        running.until(lambda: desktop.xdotool("key", "shift") or condition())

    while_present(lambda: is_watched(terminal))
    opencode.type("<<say Watched>>")
    while_present(
        lambda: [
            each for each in running.sessions() if each["last_reply"] and each["state"] == "idle" and not each["unread"]
        ]
    )
    opencode.type(run("touch it") + "<<hold it>><<say Renamed the module>>")
    while_present(lambda: running.events("PermissionAsked"))
    home.wait_for_pane("work", "Allow once")
    until = time.monotonic() + 2 * deferred.LOOK_AGAIN_SECONDS
    while_present(lambda: time.monotonic() > until)
    assert not desktop.notifications

    desktop.in_a_terminal(other.command)
    desktop.notification("api needs a permission")
    home.tmux("send-keys", "-t", "work", "Enter")
    opencode.model.release("it")
    finish = desktop.notification("A test title · api finished")
    assert finish.body.startswith("Renamed the module\n") and finish.body.endswith(" s, no files changed")
    desktop.point_at("done, new", "Mark as seen")
    desktop.screenshot("result")
    desktop.xdotool("key", "Escape", "Escape")
    assert "pane" in home.cli("next").stdout
    wait_for(lambda: finish.closed_because, "the notification to be withdrawn")
    assert not any(each["unread"] for each in running.sessions())

    opencode.type("<<hold on>><<say Out of sight>>")
    running.session("working")
    opencode.type("/new")
    wait_for(lambda: home.tmux("display-message", "-p", "-t", "work", "#{pane_title}") == "OpenCode")
    opencode.model.release("on")
    while_present(lambda: desktop.notices("Out of sight"))
    assert home.cli("next").stdout.endswith("Out of sight\n")


@pytest.mark.only_on("linux")
def test_the_menu_stops_a_turn_and_mutes_a_project(home, desktop, opencode1, tray):
    server, running = opencode1.serve(), tray(())
    running.instance(sight="stream")
    session = server.prompt("<<hold it>>")
    running.session("working")
    desktop.point_at("Fix login · api · working", "Stop this turn")
    desktop.screenshot("steering")
    desktop.choose()
    running.session("idle", id=session)

    desktop.click("Mute", "Mute only api")
    running.until(lambda: list(running.status()["muted_projects"]) == [str(server.folder)])
    running.quit()
    assert "api are on" in home.cli("mute", "off", "--project", "api").stdout
    assert "neither a folder" in home.cli("mute", "--project", "nowhere", code=2).stderr
    assert tray().status()["muted_projects"] == {}
