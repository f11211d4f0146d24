"""Windows, with the real Windows OpenCode. packaging/wine.sh runs these under Wine."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.base.files import read_text
from opencode_tray.core.base.threads import later
from opencode_tray.core.opencode import binary, desktop
from opencode_tray.core.state.messages import outcomes
from opencode_tray.core.state.model import Confinement
from opencode_tray.core.system import confinement, process, windowing
from opencode_tray.core.system.host import host
from opencode_tray.core.system.interface import Launch
from opencode_tray.core.system.listener import Listener
from opencode_tray.core.teams import records
from tests.support.home import CLI, free_port
from tests.support.model import run
from tests.support.typists import Typist, is_focused, is_watched, right_to_the_keyboard  # noqa: F401 (a fixture)
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("win32")


def test_a_server_is_found_and_each_exit_code_is_worded(home, opencode, tray):
    running = tray()
    for code, event, words in (
        (0xFFFFFFFF, "OpenCodeKilled", "was killed (exit code 0xFFFFFFFF)"),
        (0xC0000005, "OpenCodeCrashed", "crashed (exit code 0xC0000005)"),
        (1, "OpenCodeCrashed", "failed or was ended"),
    ):
        server = opencode.serve("my app")
        found = running.instance(pid=server.pid, health="healthy", sight="stream")
        assert (found["port"], found["directory"]) == (server.port, str(server.folder))
        ctypes.windll.kernel32.TerminateProcess(ctypes.c_void_p(int(server.process._handle)), ctypes.c_uint(code))
        ended = running.event(event, pid=server.pid)
        assert ended["exit_code"] == code and words in ended["text"]


def test_a_headless_teammate_starts_from_an_npm_shim_and_gets_its_text_intact(home, model, opencode):
    app, npm = (
        home.path / "Desktop app",
        opencode.binary.parents[3 if opencode.generation == 1 else 4] / "node_modules/.bin",
    )
    (app / "resources").mkdir(parents=True)
    for name in ("OpenCode.exe", "resources/app.asar"):
        (app / name).touch()
    npm.mkdir(exist_ok=True)
    if not (npm / "opencode.cmd").exists():
        (npm / "opencode.cmd").write_text("@exit 9")
    others = [folder for folder in os.get_exec_path() if folder != str(opencode.binary.parent)]
    os.environ["PATH"] = os.pathsep.join([str(app), str(npm), *others])
    assert binary.find() == opencode.binary

    prompt = 'R&echo.SPLIT %OS% "quoted" é😀'
    home.cli("spawn", "alice", "--prompt", prompt, "--backend", "headless", "--dir", home.project("my app"))
    turn = wait_for(lambda: model.turns)[0]
    assert turn.prompt == prompt and "opencode-teams_task_list" in turn.tools
    home.cli("team", "kill", "default", "alice")
    home.cli("team", "delete", "default")
    wait_for(lambda: not home.processes(), home.processes)
    assert not (paths.teams_root() / "teams" / "default").exists()


def test_a_teammates_shell_lacks_its_servers_password(home, model, opencode):
    opencode.configure(permission={"bash": "allow"}, shell=os.environ["COMSPEC"])  # Wine's PowerShell is a stub
    home.cli("spawn", "alice", "--prompt", run("set"), "--backend", "headless", "--dir", home.project())
    (printed,) = wait_for(lambda: [turn.results for turn in model.turns if turn.results], timeout=120)[0]
    assert "OPENCODE_TRAY_TEAMMATE" in printed and records.load("default", "alice").password not in printed


def test_a_teammate_opens_in_a_console_and_a_server_restarts(home, opencode1, tray):
    running = tray()
    home.cli("spawn", "alice", "--prompt", "Hello", "--backend", "terminal", "--dir", home.project())
    home.cli("team", "open", "default", "alice")
    viewer = records.load("default", "alice").window.process
    wait_for(lambda: any("attach" in child.cmdline() for child in process.handle(viewer).children()))
    home.cli("team", "kill", "default", "alice")
    assert not process.is_running(viewer)

    home.cli("start", home.project(), "--port", port := free_port())
    home.cli("restart", running.instance(port=port, health="healthy")["pid"])
    home.cli("stop", running.instance(port=port, health="healthy")["pid"])
    running.state("off")


def test_liveness_is_checked_without_a_signal(home, monkeypatch):
    """Our handle keeps the dead one's PID answering."""
    monkeypatch.delattr(os, "kill")
    child = home.start(["cmd"], stdin=subprocess.PIPE)
    identity = host.identify(child.pid)
    assert process.is_running(identity)
    child.communicate(b"exit 3\r\n")
    assert not process.is_running(identity)


def test_desktop_is_found_by_its_link_handler_and_its_known_path(home):
    import winreg

    program, root = home.path / "My Apps" / "OpenCode.exe", r"Software\Classes\opencode"
    keys = [rf"{root}\shell\open\command", rf"{root}\shell\open", rf"{root}\shell", root]
    if any(host.link_handlers("opencode")):
        pytest.skip("Desktop is installed here, and its registration is not ours to change")
    program.parent.mkdir()
    program.touch()
    winreg.SetValue(winreg.HKEY_CURRENT_USER, keys[0], winreg.REG_SZ, f'"{program}" "%1"')
    try:
        assert desktop.find() == program
    finally:
        for key in keys:
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)
    known = Path(os.environ["LOCALAPPDATA"], "Programs", "@opencodedesktop", "OpenCode.exe")
    known.parent.mkdir(parents=True)
    known.touch()
    assert desktop.find() == known


def test_the_run_key_starts_the_tray_without_a_console(home, tray):
    import winreg

    if host.starts_at_login():
        pytest.skip("the tray starts at login here, and that entry is not ours to change")
    home.cli("autostart", "on")
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Software\Microsoft\Windows\CurrentVersion\Run") as key:
            command = winreg.QueryValueEx(key, "opencode-tray")[0]
    finally:
        home.cli("autostart", "off")
    assert "w.exe" in command and not host.starts_at_login()
    subprocess.Popen(command)
    wait_for((paths.state_dir() / "control.json").exists)
    assert home.cli("status").stdout.startswith("off")
    assert "ok   Tray" in home.cli("doctor", code=1).stdout  # 1, as there is no OpenCode on this PATH


def test_an_entry_that_task_manager_has_turned_off_is_not_ticked_and_can_be_turned_on(home):
    import winreg

    if host.starts_at_login():
        pytest.skip("the tray starts at login here, and that entry is not ours to change")
    host.set_start_at_login(True)
    home.on_exit(lambda: host.set_start_at_login(False))
    approved = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, approved) as key:
        winreg.SetValueEx(key, paths.APP, 0, winreg.REG_BINARY, b"\x03" + bytes(11))
    assert not host.starts_at_login()
    host.set_start_at_login(True)
    assert host.starts_at_login()


def test_a_read_waits_for_another_program_to_let_go(home):
    import _winapi

    (path := home.path / "busy.json").write_text("{}")
    held = _winapi.CreateFile(str(path), _winapi.GENERIC_WRITE, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(PermissionError):
        path.read_text()
    later(0.1, lambda: _winapi.CloseHandle(held))
    assert read_text(path, 100) == "{}"


def test_go_to_terminal_finds_a_consoles_window_and_stop_ends_what_is_in_it(home):
    def is_watched_after_a_move():
        ctypes.windll.user32.mouse_event(1, 3, 3, 0, 0)
        return is_watched(typist.pid)

    typist = Typist(home, "agent")
    windowing.open_terminal(Launch(typist.command, None, dict(os.environ)))
    assert windowing.bring_up(typist.pid) == outcomes.WindowShown("raised")
    assert is_focused(typist.pid) is True
    wait_for(is_watched_after_a_move)  # on a busy machine the answer may come too late, which counts as no
    running = host.identify(typist.pid)
    home.cli("_end", running.pid, running.birth)
    assert not process.is_running(running)


@pytest.mark.parametrize(
    ("last_input", "now", "seconds"),
    [(1000, 41_000, 40), (2**32 - 1000, 1000, 2), (2300, 1000, 0), (500, -500, 0), (0, -(2**31), 2**31 / 1000)],
    ids=["earlier", "before the wrap", "ahead", "ahead and past the wrap", "25 days ago"],
)
def test_the_time_since_the_last_input_with_a_fake_clock(monkeypatch, last_input, now, seconds):
    from opencode_tray.core.system.windows import top_windows

    def get_last_input_info(info):
        info[1] = last_input
        return True

    monkeypatch.setattr(top_windows._user, "GetLastInputInfo", get_last_input_info)
    monkeypatch.setattr(ctypes.windll.kernel32, "GetTickCount", lambda: now)
    assert top_windows.seconds_since_input() == seconds


def test_doctor_opens_a_console(home, opencode1):
    assert (
        "ok   Try a terminal: opened"
        in subprocess.run([*CLI, "doctor", "--try"], capture_output=True, text=True).stdout
    )


def test_a_tray_can_take_over_an_address_file_that_is_being_read(home):
    (address := home.path / "control.json").write_text("left by a killed tray")
    reader = address.open()
    later(0.2, reader.close)
    listener = Listener(address)
    assert "token" in address.read_text()
    listener.close()


def test_an_ordinary_process_is_not_confined(home):
    child = home.start(Typist(home, "agent").command, stdin=subprocess.PIPE)
    assert confinement.of(child.pid) == Confinement()
