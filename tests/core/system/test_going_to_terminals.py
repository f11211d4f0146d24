"""Go to terminal, judged by where the keyboard's input then lands."""

import json
import os
import shlex
import signal
import sys

import pytest

from opencode_tray.core.state.messages import outcomes
from opencode_tray.core.system import windowing
from opencode_tray.core.system.inspection import environment_of
from opencode_tray.core.system.terminals import compositors, reaching
from opencode_tray.core.system.terminals.context import TerminalContext, terminal_context_of
from opencode_tray.core.wording.outcomes import sentence
from tests.support import needs
from tests.support.desktops import bus
from tests.support.typists import Typist, is_focused, is_watched, right_to_the_keyboard  # noqa: F401 (a fixture)
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")
RAISED = outcomes.WindowShown("raised")


@pytest.fixture
def agent(home):
    return Typist(home, "agent")


@pytest.fixture
def other(home):
    return Typist(home, "other")


def opened(desktop, typist, command=None):
    desktop.in_a_terminal(command or typist.command)
    assert typist.pid
    typist.has_focus_inside(desktop)


def arrives(desktop, agent, how=RAISED):
    assert is_focused(agent.pid) is not True
    assert windowing.bring_up(agent.pid, agent.name) == how
    agent.has_focus_inside(desktop)


@pytest.mark.on("xfce", "plasma", "sway")
def test_a_window_is_raised_and_known_to_have_the_focus(any_desktop, agent, other):
    opened(any_desktop, agent)
    opened(any_desktop, other)
    assert is_focused(agent.pid) is False
    arrives(any_desktop, agent)
    assert (is_focused(agent.pid), is_focused(other.pid)) == (True, False)
    assert (is_watched(agent.pid), is_watched(other.pid)) == (True, False)


def test_a_tmux_pane_is_reached_through_its_clients_window(home, any_desktop, agent, other):
    needs.need("tmux")
    neighbour = Typist(home, "neighbour")
    home.tmux("new-session", "-d", "-s", "work", *agent.command, ";", "set", "-s", "focus-events", "on")
    home.tmux("new-window", "-t", "work:", *neighbour.command)
    opened(any_desktop, neighbour, ["tmux", "attach", "-t", "work"])
    assert is_focused(agent.pid) is False
    opened(any_desktop, other)
    wait_for(lambda: is_focused(neighbour.pid) is False)
    if any_desktop.name == "gnome":  # there only the terminal's own word tells of the focus
        assert windowing.bring_up(agent.pid).reached == "pane"
        os.kill(other.pid, signal.SIGTERM)
        agent.has_focus_inside(any_desktop)
    else:
        arrives(any_desktop, agent, outcomes.WindowShown("switched_pane"))
    wait_for(lambda: is_focused(agent.pid))
    wait_for(lambda: any_desktop.type_a_line() or is_watched(agent.pid))


@pytest.mark.on("plasma")
def test_konsole_shows_the_right_tab(home, any_desktop, agent, other):
    opened(any_desktop, agent)
    variables, neighbour = environment_of(agent.pid), Typist(home, "neighbour")
    konsole = variables["KONSOLE_DBUS_SERVICE"]
    tab = bus.call(konsole, variables["KONSOLE_DBUS_WINDOW"], "org.kde.konsole.Window", "newSession")[0]
    bus.call(
        konsole, f"/Sessions/{tab}", "org.kde.konsole.Session", "runCommand", "s", (shlex.join(neighbour.command),)
    )
    assert neighbour.pid
    neighbour.has_focus_inside(any_desktop)
    assert (is_focused(agent.pid), is_focused(neighbour.pid)) == (False, True)
    opened(any_desktop, other)
    arrives(any_desktop, agent)


@pytest.mark.on("plasma")
def test_kwin_raises_a_window_with_no_call_to_x11(any_desktop, agent, other):
    """As it must on Wayland, where KWin cannot be started here."""
    opened(any_desktop, agent)
    opened(any_desktop, other)
    seat = terminal_context_of(agent.pid)
    (window,) = (each for each in compositors.kwin_windows(seat) if each.pid == seat.owners[0])
    assert not window.has_focus
    compositors.activate_in_kwin(seat, window)
    agent.has_focus_inside(any_desktop)


@pytest.mark.on("gnome")
@pytest.mark.long_for("gnome")
def test_on_gnome_a_sentence_names_the_tab_and_a_click_on_it_raises_the_terminal(
    home, any_desktop, agent, other, standins, tray
):
    folder = standins.folder(
        script="folder", body=f"import sys; sys.argv = {agent.command[1:]}; exec(open(sys.argv[0]).read())"
    )
    variables = [f"{name}={value}" for name, value in standins.environment.items()]
    opened(any_desktop, agent, ["env", "-C", folder, *variables, standins.binary, "folder"])
    home.start([needs.need("foot"), *other.command])
    other.has_focus_inside(any_desktop)
    tray(())
    assert "It is in GNOME Terminal, in the tab for api (pts/" in home.cli("focus", agent.pid).stdout
    any_desktop.point_at("api · ", "Go to terminal")
    any_desktop.xdotool("click", 1)
    assert wait_for(lambda: any_desktop.notification("Click here to go to the terminal").number)
    any_desktop.hover(640, 75)  # which keeps the banner up
    place = any_desktop.see("Click here to go to the terminal")
    any_desktop.screenshot("whereabouts")
    any_desktop.click_at(*place)
    agent.has_focus_inside(any_desktop)


@pytest.mark.on("sway")
@pytest.mark.parametrize("is_remote_controlled", [True, False])
def test_kitty_shows_the_right_tab_or_says_what_to_set(home, any_desktop, agent, other, is_remote_controlled):
    neighbour = Typist(home, "neighbour")
    tabs = any_desktop.write(
        "tabs", f"launch {shlex.join(agent.command)}\nnew_tab\nlaunch {shlex.join(neighbour.command)}\nfocus\n"
    )
    control = ["-o", "allow_remote_control=yes", f"--listen-on=unix:{home.path}/kitty"] * is_remote_controlled
    home.start([needs.need("kitty"), "-o", "update_check_interval=0", *control, "--session", tabs])
    assert agent.pid and neighbour.pid
    neighbour.has_focus_inside(any_desktop)
    opened(any_desktop, other)
    if is_remote_controlled:
        windowing.bring_up(neighbour.pid)
        neighbour.has_focus_inside(any_desktop)
        arrives(any_desktop, agent)
        assert is_focused(agent.pid) is True
    else:
        said = sentence(windowing.bring_up(agent.pid, "agent"))
        assert said.startswith('kitty is in front. Choose the tab "agent"') and "allow_remote_control" in said


@pytest.mark.on("sway")
def test_one_process_with_two_windows_is_told_apart_by_title(home, any_desktop, agent, other):
    home.start(["foot", f"--server={home.path}/foot"])
    wait_for((home.path / "foot").exists)
    for typist in (agent, other):
        home.start(["footclient", f"--server-socket={home.path}/foot", *typist.command], cwd=home.project("age"))
        typist.has_focus_inside(any_desktop)
    arrives(any_desktop, agent)
    assert windowing.bring_up(other.pid, "unheard of").reached == "window"


def test_a_process_with_no_terminal_has_nowhere_to_go(home):
    child = home.start(["sleep", "600"], start_new_session=True)
    assert (windowing.bring_up(child.pid), is_focused(child.pid)) == (None, None)


@pytest.fixture
def scripted(home, monkeypatch):
    """For programs that cannot be had here: a seat in one, and a command that answers as its manual says."""

    def set_up(owner, variables, program, answers):
        seat = TerminalContext(1, "/dev/pts/9", variables, "/work/api", (), (1,), (4_000_000,), owner)
        monkeypatch.setattr(reaching, "terminal_context_of", lambda *_: seat)
        script = f"""#!{sys.executable}
import sys
print(words := " ".join(sys.argv[1:]), file=open({str(home.path / "ran")!r}, "a"))
print({answers!r}[words])"""
        (home.path / program).write_text(script)
        (home.path / program).chmod(0o755)
        (home.path / "ran").touch()
        os.environ["PATH"] = f"{home.path}:{os.environ['PATH']}"
        return lambda: (home.path / "ran").read_text().splitlines()

    return set_up


@pytest.mark.parametrize("has_lua", [False, True])
def test_hyprland_is_told_in_the_form_that_it_takes(scripted, has_lua):
    window = {"address": "0xa1", "pid": 4_000_000, "title": "OpenCode"}
    orders = ["dispatch focuswindow address:0xa1", 'dispatch hl.dsp.focus({ window = "address:0xa1" })']
    answers = {"-j clients": json.dumps([window]), "-j activewindow": "{}", orders[0]: "error", orders[has_lua]: "ok"}
    ran = scripted("alacritty", {"HYPRLAND_INSTANCE_SIGNATURE": "x"}, "hyprctl", answers)
    assert (reaching.go_to(1, ""), ran()[-1]) == (RAISED, orders[has_lua])
    assert reaching.focus_of(1)[0] is False


@pytest.mark.parametrize("unrelated", ["rapid", "~/api-gateway", "~/old_api", "~/old.api", "vim api.py", "~/apié"])
def test_a_window_whose_title_has_the_name_within_a_longer_one_is_not_taken(scripted, unrelated):
    def go_among(*titles):
        windows = [{"address": f"0x{n}", "pid": 4_000_000, "title": title} for n, title in enumerate(titles)]
        answers = {"-j clients": json.dumps(windows), "-j activewindow": "{}"}
        answers |= {f"dispatch focuswindow address:0x{n}": "ok" for n in range(len(titles))}
        ran = scripted("foot", {"HYPRLAND_INSTANCE_SIGNATURE": "x"}, "hyprctl", answers)
        return reaching.go_to(1, ""), ran()[-1]

    assert go_among(unrelated, "me@box: /work/api") == (RAISED, "dispatch focuswindow address:0x1")
    assert go_among(unrelated, "OpenCode")[0].reached == "window"


def test_wezterm_activates_the_pane(scripted):
    answers = {
        "cli --no-auto-start activate-pane --pane-id 7": "",
        "cli --no-auto-start list --format json": '[{"pane_id": 7, "title": "OpenCode"}]',
        "cli --no-auto-start list-clients --format json": '[{"focused_pane_id": 8}]',
    }
    ran = scripted("wezterm-gui", {"WEZTERM_PANE": "7"}, "wezterm", answers)
    assert reaching.go_to(1, "").reached == "pane" and "activate-pane" in ran()[0]
    assert reaching.focus_of(1)[0] is False


def test_zellij_is_asked_for_the_pane(scripted):
    answers = {
        "--session work action focus-pane-id terminal_3": "",
        "--session work action list-clients": "CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n1 terminal_3 opencode",
    }
    ran = scripted("zellij", {"ZELLIJ_SESSION_NAME": "work", "ZELLIJ_PANE_ID": "3"}, "zellij", answers)
    assert reaching.go_to(1, "").reached == "pane" and "focus-pane-id" in ran()[0]


def test_a_detached_zellij_session_is_named_with_the_way_back(scripted):
    answers = {"--session work action list-clients": "CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND"}
    scripted("zellij", {"ZELLIJ_SESSION_NAME": "work", "ZELLIJ_PANE_ID": "3"}, "zellij", answers)
    assert (
        sentence(reaching.go_to(1, ""))
        == "It is in the zellij session work, in the pane for api. Run `zellij attach work`."
    )


@pytest.mark.parametrize(("link", "is_followed"), [("warp://session/1", True), ("file:///etc/passwd", False)])
def test_only_a_link_of_warps_own_is_followed(scripted, link, is_followed):
    ran = scripted("stable", {"TERM_PROGRAM": "WarpTerminal", "WARP_FOCUS_URL": link}, "xdg-open", {link: ""})
    assert (reaching.go_to(1, "") == RAISED) == is_followed
    if is_followed:
        wait_for(lambda: ran() == [link])
