"""The main job on each real desktop, seen and clicked as a user would. `--desktops all` runs them all."""

import pytest

from tests.support import needs
from tests.support import standins as mortals
from tests.support.desktops import bus
from tests.support.model import run
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")


def gone(notification):
    wait_for(lambda: notification.closed_because, f"{notification.title} to close")


def test_the_icon_follows_the_state_and_each_kind_of_exit_has_a_banner(home, any_desktop, opencode1, standins, tray):
    desktop, running = any_desktop, tray(())
    desktop.icon_is("off")
    desktop.screenshot("off")
    server = opencode1.serve()
    desktop.icon_is("healthy")
    server.prompt("<<hold it>>")
    desktop.icon_is("working")
    desktop.screenshot("working")

    server.process.kill()
    desktop.icon_is("down")
    desktop.see("api was killed")
    alert = desktop.notification("api was killed")
    assert (alert.sender, alert.urgency) == ("OpenCode Tray", 2) and "SIGKILL" in alert.body
    desktop.screenshot("killed")
    opencode1.model.release("it")
    desktop.press_button("api was killed", "Restart and resume")
    desktop.notification("api finished")
    desktop.icon_is("healthy")

    for project, ending, words in (
        ("billing", "SIGSEGV", "billing crashed"),
        ("website", "SIGUSR1", "website stopped"),
    ):
        running.instance(pid=(child := standins.mortal(project)).pid)
        mortals.end(child.pid, ending)
        desktop.see_banner(words)
        desktop.screenshot(project)
        home.cli("dismiss")
        gone(desktop.notification(words))
    assert running.status()["problems"] == []
    if desktop.name == "gnome":
        assert "JS ERROR" not in desktop.log().partition("GNOME Shell started")[2]


def test_the_menu_answers_opens_desktop_and_starts_a_teammate_in_view(home, any_desktop, opencode1, standins, tray):
    needs.need("tmux")
    desktop, launches, server, running = any_desktop, standins.desktop(), opencode1.serve("shop"), tray(())
    running.instance(sight="stream")
    server.prompt(run("touch clicked"))
    desktop.icon_is("attention")
    desktop.see("needs a permission")
    desktop.screenshot("request")
    desktop.point_at("shop · Fix login", "Allow once")
    desktop.screenshot("menu")
    desktop.choose()
    wait_for((server.folder / "clicked").exists)
    gone(desktop.notification("needs a permission"))
    desktop.row("Fix login · idle")

    desktop.click("Open OpenCode Desktop")
    wait_for(launches)
    desktop.click("New teammate", "reviewer in shop")
    desktop.see("The model has spoken", timeout=150)
    desktop.screenshot("teammate")
    desktop.click("Quit")
    assert running.process.wait(20) == 0 and server.is_ready()


@pytest.mark.on("plasma", "gnome", "sway")
def test_a_submenu_is_fresh_and_on_the_screen_each_time_it_opens(any_desktop, tray):
    tray(())
    any_desktop.click("Mute", "For an hour")
    any_desktop.row("muted")
    any_desktop.click("Mute", "Turn notifications on")
    wait_for(lambda: "muted" not in any_desktop.labels()[0])


@pytest.mark.on("gnome")
def test_every_row_can_be_reached_on_800_pixels_however_many_sessions_run(home, any_desktop, fake_server, tray):
    desktop, server = any_desktop, fake_server()
    home.configure(opencode={"urls": [server.url]}, notifications={"permission": False})
    tray(()).instance(sight="stream")
    fruits = ["apples", "bananas", "cherries", "damsons", "figs", "grapes", "lemons", "mangoes"]
    for fruit in fruits:
        server.ask(f"ses_{fruit}", f"per_{fruit}", f"eat {fruit}")
    hidden = desktop.labels(desktop.row("3 more")[0])[-1].split()[-1].strip('"')
    desktop.click("3 more", f"eat {hidden}")
    desktop.point_at(f"eat {hidden}", "Reject")
    desktop.screenshot("crowded")
    desktop.see("Quit")
    desktop.xdotool("click", "--repeat", 12, 5)  # the wheel
    desktop.see("Open in browser")
    desktop.xdotool("click", "--repeat", 12, 4)
    desktop.see("Allow once")
    desktop.click_at(*desktop.see("Reject"))
    assert wait_for(server.answered) == [(f"per_{hidden}", "reject")]


def test_a_name_with_underscores_reads_as_it_is(any_desktop, standins, tray):
    tray(())
    standins.mortal("amy_b_c")
    any_desktop.row("amy_b_c")
    any_desktop.open_menu()
    any_desktop.screenshot("underscores")
    layout = bus.call(any_desktop.owner(), "/Menu", "com.canonical.dbusmenu", "GetLayout", "iias", (0, 1, []))
    assert ("amy__b_c" if any_desktop.name == "gnome" else "amy__b__c") in str(layout)


@pytest.fixture
def asking(home, fake_server, tray):
    """Call it once the desktop is up."""

    def start():
        server = fake_server()
        home.configure(opencode={"urls": [server.url]})
        tray(()).instance(sight="stream")
        return server

    return start


@pytest.mark.on("gnome")
def test_a_dismissed_crash_does_not_hold_back_a_request_which_no_stray_key_answers(home, any_desktop, asking, standins):
    desktop, server = any_desktop, asking()
    child = standins.mortal("billing")
    desktop.row("billing")
    child.kill()
    desktop.see("billing was killed")
    home.cli("dismiss")
    server.ask("ses_1", "per_1", "git push")
    desktop.hover(*desktop.see("needs a permission"))
    desktop.see("Allow once")
    desktop.screenshot("buttons")
    desktop.xdotool("key", "space")
    gone(desktop.notification("needs a permission"))
    desktop.row("git push")
    assert not server.answered()


@pytest.mark.on("gnome")
def test_a_request_that_was_evicted_is_shown_again(home, any_desktop, asking):
    desktop, server = any_desktop, asking()
    server.ask("ses_0", "per_0", "git push")
    request = desktop.notification("git push")
    for number in (1, 2, 3):
        server.finish(f"ses_{number}")
        wait_for(lambda number=number: len(desktop.notices("finished")) == number)
    gone(request)
    wait_for(lambda: desktop.notification("git push") is not request)


@pytest.mark.on("gnome")
def test_a_click_on_a_merged_notice_opens_the_events(home, any_desktop, asking):
    pytest.importorskip("tkinter", reason="install python3-tk")
    desktop, server = any_desktop, asking()
    for number in (1, 2, 3):
        server.finish(f"ses_{number}")
    desktop.notification("2 more OpenCode events")
    desktop.click_at(*desktop.see_banner("more OpenCode events"))
    desktop.see("Recent events")


@pytest.mark.on("xfce", "plasma", "sway")
def test_a_request_that_was_lost_with_the_panel_is_shown_again(any_desktop, asking):
    desktop, server = any_desktop, asking()
    server.ask("ses_1", "per_1", "git push")
    desktop.see("needs a permission")
    desktop.stop("notifications")
    desktop.start_notifications()
    desktop.see("needs a permission")
    desktop.press_button("needs a permission", "Allow once")
    assert wait_for(server.answered) == [("per_1", "once")]


def test_doctor_really_sends_a_banner_and_opens_a_terminal(home, any_desktop, opencode1):
    said = home.cli("doctor", "--try").stdout
    reach = "cannot" if any_desktop.name == "gnome" else "can"
    assert f"ok   Try a terminal: opened {any_desktop.terminal.split()[0]}. Go to terminal {reach} reach" in said
    assert "ok   Try a banner" in said
    assert wait_for(lambda: any_desktop.notification("This is a test").number)
