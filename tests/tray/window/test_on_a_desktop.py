"""The window as a process of its own, with real keys and clicks."""

import os
import sys

import psutil
import pytest
from PIL import ImageColor

from opencode_tray.core.base import paths
from opencode_tray.core.opencode.v1 import plugin
from opencode_tray.core.service.channel import control
from opencode_tray.core.system.host import host
from tests.support import needs
from tests.support.home import CLI
from tests.support.model import ask, run, step
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")


def windows_in(home):
    return home.processes(lambda each: "_window" in each.cmdline())


@pytest.mark.long_for("v1")
def test_an_edit_a_reason_a_question_and_a_reply_all_go_through_it(home, desktop, model, opencode, tray):
    def enter_until(has_worked):
        """An answer is not taken in a request's first second."""
        wait_for(lambda: has_worked() or desktop.xdotool("key", "Return"), interval=2)

    needs.the_window()
    opencode.configure(permission={"bash": "ask", "edit": "ask"})
    server, running = opencode.serve(), tray(())
    running.instance(sight="stream")
    (target := server.folder / "notes.txt").write_text("old words\n")
    name = "filePath" if opencode.generation == 1 else "path"
    edit = step("read", **{name: str(target)}) + step(
        "edit", **{name: str(target)}, oldString="old", newString="brand new"
    )
    server.prompt(edit + run("echo harmless\ntouch reviewed") + ask() + f"<<say {'Filler. ' * 300}>>")
    running.request()
    desktop.press_button("needs a permission", "Review…")
    desktop.window("OpenCode")
    desktop.see("brand new words")
    desktop.screenshot(f"window-edit-{opencode.generation}")
    desktop.press_the_main_button()
    running.event("RequestAnswered", decision="once", source="window")
    wait_for(lambda: target.read_text() == "brand new words\n")

    desktop.click("echo harmless", "Reject with a reason…")
    desktop.see("wants to run this")
    desktop.xdotool("type", "Not on a Friday")
    desktop.see("Not on a Friday")
    enter_until(lambda: running.events("RequestAnswered", decision="reject"))
    wait_for(lambda: "Not on a Friday" in str(model.turns[-1].results))

    desktop.click_at(*desktop.see("in your own words"))
    desktop.xdotool("type", "Sea green")
    enter_until(lambda: not running.sessions()[0]["requests"])  # one more would land in the prompt's box
    wait_for(lambda: "Sea green" in str(model.turns[-1].results))
    running.event("SessionFinished")
    running.session("idle", unread=False)
    desktop.see("Filler. Filler.")
    desktop.screenshot(f"window-reply-{opencode.generation}")
    desktop.click_at(*desktop.see("sends it"))
    desktop.xdotool("type", "One more thing")
    desktop.xdotool("key", "ctrl+Return")
    wait_for(lambda: model.prompts("One more thing"))
    desktop.xdotool("key", "ctrl+2")
    desktop.see("Finished")
    desktop.screenshot(f"window-activity-{opencode.generation}")


def test_it_starts_a_teammate_and_keeps_the_prompt_when_that_fails(home, desktop, model, opencode1, tray):
    needs.need("tmux")
    needs.the_window()
    opencode1.serve()
    running = tray(())
    desktop.row("api · idle")
    desktop.click("New teammate", "New…")
    desktop.window("OpenCode")
    desktop.see("What should it do")
    desktop.xdotool("type", "Say hello")
    desktop.xdotool("key", "--delay", 60, *["Tab"] * 5)  # not to the worktree switch, as there is no repository
    desktop.xdotool("type", "bad name")
    desktop.press_the_main_button()
    desktop.see("cannot be a teammate name")
    desktop.screenshot("window-teammate")
    desktop.xdotool("key", "ctrl+a")
    desktop.xdotool("type", "alice")
    desktop.xdotool("key", "ctrl+Return")
    running.event("TeammateSpawned", name="alice")
    home.wait_for_pane("opencode-api:alice", "The model has spoken.")
    assert model.prompts("Say hello")

    desktop.see("The model has spoken")
    desktop.click("alice", "Message…")
    desktop.see("Message alice")
    desktop.xdotool("type", "One more thing")
    desktop.xdotool("key", "ctrl+Return", "ctrl+w")
    wait_for(lambda: model.prompts("One more thing"))
    wait_for(lambda: not windows_in(home))
    assert "One more thing" not in (paths.state_dir() / "drafts.json").read_text()


def test_there_is_one_window_which_outlasts_the_tray_as_the_tray_outlasts_it(home, desktop, standins, tray):
    needs.the_window()
    (paths.state_dir() / "welcomed.json").unlink()
    running = tray(())
    desktop.see("Welcome to OpenCode Tray")
    desktop.screenshot("window-welcome")
    for words, is_done in (("Turn on", host.starts_at_login), ("Install", plugin.is_installed)):
        desktop.click_at(*desktop.see(words))
        wait_for(is_done)
    (window,) = windows_in(home)
    assert "Qt6" not in str(psutil.Process(running.process.pid).memory_maps())
    shown = desktop.window("OpenCode")
    desktop.xdotool("windowminimize", "--sync", shown)
    assert "already running" in home.cli(code=1).stderr
    wait_for(lambda: desktop.xdotool("getactivewindow").strip() == shown)

    standins.mortal("billing")
    running.quit()
    desktop.see("The tray is not running")
    home.cli("window", "agents")
    desktop.see("1 instance running")
    assert windows_in(home) == [window]

    window.kill()
    starters = [home.start([*CLI, "window", "usage"]) for _ in range(3)]
    assert [each.wait(90) for each in starters] == [0, 0, 0]
    desktop.see("No use in the last 30 days")
    wait_for(lambda: len(windows_in(home)) == 1)
    desktop.window("OpenCode")
    desktop.xdotool("key", "ctrl+w")
    wait_for(lambda: not windows_in(home))
    assert control.status_of_the_tray()["problems"] == []


@pytest.mark.on("xfce", "gnome", "sway", "plasma")
@pytest.mark.long_for("gnome")
def test_each_page_opens_and_follows_light_and_dark(home, any_desktop, fake_server, tray):
    needs.the_window()
    from opencode_tray.tray.window.parts.theme import COLOURS
    from tests.support import showcase
    from tests.support.desktops.portal import Portal

    desktop, server, portal = any_desktop, fake_server(), Portal()
    showcase.afternoon()
    home.configure(opencode={"urls": [server.url]}, notifications={"permission": False})
    tray(()).instance(sight="stream")
    server.ask("ses_1", "per_1", "git push --force-with-lease")
    pages = {
        "agents": "wants to run this",
        "activity": "Search the history",
        "usage": "Cost by day",
        "teammate": "What should it do",
        "settings": "whenever your agents are",
    }
    for page, words in pages.items():
        home.cli("window", page)
        desktop.see(words)
        for name, code in zip(("light", "dark"), COLOURS["sidebar"], strict=True):
            portal.prefer(name == "dark")
            colour = ImageColor.getrgb(code)
            wait_for(
                lambda colour=colour: any(
                    count > 50_000 for count, each in desktop.screenshot().getcolors(2**20) if each == colour
                )
            )
            desktop.screenshot(f"window-{page}-{name}")
        portal.prefer(False)


@pytest.mark.parametrize(
    ("sabotage", "remedy"),
    [
        ("del os.environ['DISPLAY']", "no display"),
        ("sys.modules['PySide6'] = None", "Install PySide6-Essentials"),
        (
            "real = ctypes.CDLL; ctypes.CDLL = lambda name: real(name.replace('xcb-cursor', 'gone'))",
            "apt install libxcb-cursor0",
        ),
    ],
)
def test_what_is_missing_is_named_and_the_rest_works(home, sabotage, remedy):
    (home.path / "sitecustomize.py").write_text(f"import ctypes, os, sys\nif '_window' in sys.orig_argv: {sabotage}")
    os.environ.update(PYTHONPATH=os.pathsep.join([str(home.path), *sys.path]), DISPLAY="unix:none")
    assert remedy in home.cli("window", code=1).stderr
    assert "not running" in home.cli("status").stdout
