"""The icon and notifications on macOS: pystray's real back end on strict fakes. Only the last test needs a Mac."""

import importlib
import io
import os
import plistlib
import queue
import subprocess
import sys
import threading
import types
from pathlib import Path

import pytest
from PIL import Image

from opencode_tray.core.base import paths
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.base.problems import log_only
from opencode_tray.core.service import commands
from opencode_tray.core.state.messages import observations
from opencode_tray.core.system import programs
from opencode_tray.core.system.macos import local_network, notification_permission
from opencode_tray.tray.icon.notify import centre_permission, routes
from opencode_tray.tray.icon.notify.centre_route import PERMISSION, CentreHelper, CentreRoute, Order, Report
from opencode_tray.tray.icon.notify.links import Links
from opencode_tray.tray.icon.shells import Wiring
from opencode_tray.tray.menu.build import view_of
from opencode_tray.tray.notices.from_events import notice_for
from opencode_tray.tray.notices.route import TurnedOff
from tests.support import cocoa as fake_cocoa
from tests.support import needs
from tests.support.cocoa import NotificationCentre
from tests.support.states import KILLED, asked, changed, instance, play
from tests.support.waiting import wait_for

on_fakes = pytest.mark.only_on("linux")


def fresh(name):
    return importlib.reload(importlib.import_module(name))


@pytest.fixture
def mac(cocoa, monkeypatch):
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    fresh("pystray._darwin"), fresh("opencode_tray.tray.icon.notify.centre_calls")
    centre = NotificationCentre(cocoa)
    clicks, cleaned = [], []
    wiring = Wiring(clicks.append, log_only, Links(), lambda: None, lambda: cleaned.append(True), print)
    shell = fresh("opencode_tray.tray.icon.shells.macos").MacShell(wiring)
    menu = shell._status_item.menu()

    def show(state):
        thread = threading.Thread(target=shell.show, args=(view_of(state, False),))
        thread.start()
        thread.join()
        cocoa.run_the_main_queue()

    def open_menu():
        menu.delegate().menuNeedsUpdate_(menu)
        return menu

    button = shell._status_item.button()
    parts = {"clicks": clicks, "cleaned": cleaned, "button": button, "centre": centre}
    yield types.SimpleNamespace(shell=shell, show=show, open=open_menu, **parts)
    shell.visible = False


def find(menu, *path):
    titled = (each for each in menu.items if "separatorItem" not in each.given)
    item = next(each for each in titled if path[0] in each.given["initWithTitle:action:keyEquivalent:"][0])
    return find(item.submenu(), *path[1:]) if path[1:] else item


@on_fakes
def test_the_fakes_refuse_what_apple_does_not_declare(cocoa):
    appkit = cocoa.modules["AppKit"]
    for wrong in (lambda: appkit.NSMenuu, lambda: appkit.NSTerminateSoon, lambda: appkit.NSMenu.alloc().setItem_):
        with pytest.raises(AttributeError):
            wrong()
    with pytest.raises(AssertionError, match="no delegate has"):
        type("Delegate", (cocoa.modules["Foundation"].NSObject,), {"menuNeedsUpdating_": lambda self, menu: None})


@on_fakes
def test_an_open_menu_is_left_alone_and_keeps_its_meaning(mac):
    state, _ = play(instance(1, directory="/first"), instance(2, directory="/second"))
    mac.show(state)
    menu = mac.open()
    rows = list(menu.items)
    mac.show(play(observations.Exited("1", KILLED), instance(3, directory="/third"), state=state)[0])
    assert mac.shell._status_item.menu() is menu and menu.items == rows
    mac.shell._delegate.activate_menu_item(find(menu, "second", "Stop"))
    assert mac.clicks == [commands.Stop("2")]
    assert (mac.button.toolTip(), mac.button.values["hidden"]) == ("OpenCode: 1 down", False)
    assert find(mac.open(), "third") and find(menu, "More", "Start at login").state() == 0


@on_fakes
def test_the_icon_is_drawn_for_a_retina_screen_with_no_dock_icon_and_no_nap(mac):
    mac.show(play(instance())[0])
    image = mac.button.image()
    png, _length = image.given["initWithData:"][0].given["dataWithBytes:length:"]
    assert (Image.open(io.BytesIO(png)).size, image.size()) == ((36, 36), (18, 18))
    assert mac.shell._app.given["setActivationPolicy:"] == (1,)
    process = sys.modules["Foundation"].NSProcessInfo.processInfo()
    assert process.given["beginActivityWithOptions:reason:"][0] == 0x00EFFFFF


@on_fakes
def test_logging_out_cleans_up_and_quit_ends_the_loop(mac, cocoa):
    application = mac.shell._app
    assert (application.delegate().applicationShouldTerminate_(application), mac.cleaned) == (1, [True])
    mac.shell.stop()
    cocoa.run_the_main_queue()
    assert {"stop:", "postEvent:atStart:"} <= set(application.given)


@on_fakes
def test_the_permissions_are_asked_for_at_launch(mac, home, monkeypatch):
    home.configure(phone={"url": (url := "http://192.168.1.9/a-long-enough-topic-name")})
    monkeypatch.setattr(local_network, "ask_now", (asked_for := []).append)
    assert not mac.centre.questions
    mac.shell._app.delegate().applicationDidFinishLaunching_(None)
    wait_for(lambda: asked_for == [url])
    assert notification_permission.check().run().startswith("allowed") and not mac.centre.delivered


def a_request():
    state, (event,) = play(instance(kind="tui"), changed(asked()))
    return notice_for(event, state)


def in_process_route(act=print, try_again=print):
    return CentreRoute(fresh("opencode_tray.tray.icon.notify.centre_calls").Centre, act, try_again)


@on_fakes
def test_a_notification_has_buttons_that_work_and_is_withdrawn(cocoa):
    centre, clicks = NotificationCentre(cocoa), []
    withdraw = in_process_route(clicks.append)(a_request(), print)
    ((key, content),) = centre.delivered.items()
    assert (content.title(), content.body().splitlines()[0]) == ("api needs a permission", 'run "git push"')
    needs_unlocking = [(title, bool(options & 1)) for _, title, options in centre.buttons(key)]
    assert needs_unlocking == [
        ("Go to terminal", False),
        ("Allow once", True),
        ("Reject", False),
        ("Always allow", True),
    ]
    centre.press(key, centre.buttons(key)[1][0])
    centre.press(key, cocoa.modules["UserNotifications"].UNNotificationDefaultActionIdentifier)
    centre.centre.delegate().userNotificationCenter_willPresentNotification_withCompletionHandler_(
        None, None, clicks.append
    )
    assert clicks == [commands.Decide("per_1", "once"), commands.Focus("1", "ses_1"), 0b11010]
    withdraw()
    assert not centre.delivered


@on_fakes
@pytest.mark.parametrize(
    ("options", "words", "fallbacks"),
    [
        ({"status": "Denied"}, "Allow OpenCode Tray in System Settings", 0),
        ({"status": "NotDetermined"}, "Notifications are not allowed", 1),
        ({"bundle_id": None}, "not in an application bundle", 1),
    ],
)
def test_a_refusal_is_shown_and_only_the_users_own_is_final(cocoa, options, words, fallbacks):
    NotificationCentre(cocoa, **options)
    tried = []
    with pytest.raises(TrayError, match=words):
        routes.choose("auto", [in_process_route(), lambda *given: tried.append(given)])(a_request(), print)
    assert len(tried) == fallbacks


@on_fakes
@pytest.mark.parametrize("way", ["at the prompt", "in the settings", "after the prompt has lapsed"])
def test_a_notice_is_owed_until_the_user_allows_it(cocoa, monkeypatch, way):
    monkeypatch.setattr(centre_permission, "_SECONDS", 0)
    monkeypatch.setattr(centre_permission, "_SHORTEST_PAUSE", 0.01)
    centre, tries, check = NotificationCentre(cocoa, "Asking"), queue.SimpleQueue(), notification_permission.check()
    route = in_process_route(try_again=lambda: tries.put(True))
    for _ in range(2):
        with pytest.raises(TurnedOff, match="Choose Allow"):
            route(a_request(), print)
    with pytest.raises(TrayError, match="Choose Allow"):
        check.run()
    (answer,) = wait_for(lambda: centre.questions)
    monkeypatch.setattr(centre_permission, "_SECONDS", 60)
    if way == "after the prompt has lapsed":
        centre.status = "Denied"
        answer(False, None)
        assert tries.get(timeout=60)
        with pytest.raises(TrayError, match="Allow OpenCode Tray in System Settings, Notifications"):
            check.run()
    centre.status = "Authorized"
    if way == "at the prompt":
        answer(True, None)
    assert tries.get(timeout=60) and check.run().startswith("allowed") and not centre.delivered
    route(a_request(), print)
    assert len(centre.delivered) == 1


@on_fakes
def test_allowing_just_after_a_refusal_is_no_failure(cocoa):
    centre = NotificationCentre(cocoa, "Asking")
    reports = queue.SimpleQueue()
    fresh("opencode_tray.tray.icon.notify.centre_calls").Centre(reports.put)(Order(PERMISSION))
    centre.status = "Authorized"
    wait_for(lambda: centre.questions)[0](False, None)
    assert reports.get(timeout=60) == Report(PERMISSION, "allowed")


@pytest.fixture
def signed(monkeypatch):
    ran = []
    monkeypatch.setattr(
        programs, "run", lambda command, **_: ran.append(command) or subprocess.CompletedProcess(command, 0)
    )
    return ran


@on_fakes
def test_a_process_with_no_icon_notifies_from_a_bundle_round_a_copy_of_its_python(home, signed):
    sources = [str(needs.pyobjc_source(package)) for package in fake_cocoa.PACKAGES]
    script = f"from tests.support import cocoa; cocoa.be_a_mac_whose_user_presses_the_second_button(*{sources})"
    (home.path / "sitecustomize.py").write_text(script)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(home.path), str(Path(__file__).parents[3])])
    for _ in range(2):
        clicks = queue.SimpleQueue()
        CentreRoute(CentreHelper, clicks.put, print)(a_request(), print)
        assert clicks.get(timeout=60) == commands.Decide("per_1", "once")
    contents = paths.state_dir() / "OpenCode Tray.app" / "Contents"
    keys = plistlib.loads((contents / "Info.plist").read_bytes())
    assert {each.exe() for each in home.processes()} == {str(contents / "MacOS" / keys["CFBundleExecutable"])}
    assert Image.open(contents / "Resources" / keys["CFBundleIconFile"]).format == "ICNS"
    assert [Path(command[0]).name for command in signed] == ["codesign", "opencode-tray", "lsregister"]  # made once


@on_fakes
def test_a_helper_that_cannot_run_is_a_failure_and_not_a_wait(signed):
    with pytest.raises(TrayError, match="its helper ended with code 1"):
        CentreRoute(CentreHelper, print, print)(a_request(), print)


@pytest.mark.only_on("darwin")
def test_the_real_icon_starts_paints_and_quits(opencode1, tray):
    running, server = tray(()), opencode1.serve()
    running.state("healthy")
    server.process.kill()
    running.state("down")
    wait_for(lambda: running.events("OpenCodeKilled"))
    # A machine with no user cannot allow notifications.
    assert [text for text in running.status()["problems"] if "notification" not in str(text)] == []
    running.quit()
    assert "Traceback" not in running.printed()
