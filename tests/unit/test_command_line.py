import json
import subprocess
import sys

import pytest

from opencode_tray.core import __version__
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.opencode.v1 import plugin
from opencode_tray.core.service import client
from opencode_tray.core.system import channel, terminal
from opencode_tray.tray import window as dialogs


@pytest.mark.parametrize(
    "typed", ["stauts", "stop abc", "mute soon", "start --port 70000", "--json", "team", "_x", "approve 7"]
)
def test_bad_input_gets_one_line_and_code_2(home, typed):
    done = home.cli(*typed.split(), code=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1 and "`opencode-tray" in done.stderr


def test_help_version_and_an_empty_status(home):
    assert "examples:" in home.cli("--help").stdout
    assert home.cli("--version").stdout.split() == ["opencode-tray", __version__]
    status = json.loads(home.cli("status", "--json").stdout)
    assert (status["state"], status["instances"], status["teammates"]) == ("off", [], [])


def test_what_is_missing_comes_with_its_remedy(home):
    nothing = {"OPENCODE_DESKTOP_BINARY": str(home.path / "gone")}
    assert "Correct or unset it" in home.cli("desktop", code=1, env=nothing).stderr
    assert "Start it with `opencode-tray`" in home.cli("cleanup", code=1).stderr
    home.configure(sessions={"typo": 1})
    assert "FAIL Settings" in home.cli("doctor", code=1).stdout


def test_a_missing_tk_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    with pytest.raises(TrayError, match=r"Dialogs need Tk.*Quick teammate"):
        dialogs.show("teammate", {"projects": []})


def test_a_mute_set_with_no_tray_holds_when_one_starts(home, tray):
    home.cli("mute", "2h")
    assert tray().status()["muted_until"]


def test_the_control_channel_wants_its_token(home, tray):
    tray()
    forged = home.path / "forged.json"
    forged.write_text(json.dumps({**json.loads(client.address_file().read_text()), "token": "guess"}))
    with pytest.raises(ConnectionError):
        channel.ask(forged, {"command": "status", "arguments": {}}, 30)
    with pytest.raises(TrayError, match="does not know"):
        client.call("__init__")
    if sys.platform != "win32":
        assert [path.stat().st_mode & 0o077 for path in (client.address_file(), client.address_file().parent)] == [
            0,
            0,
        ]


def test_someone_elses_plugin_of_our_name_is_left_alone(home):
    plugin.path().parent.mkdir(parents=True)
    plugin.path().write_text("mine")
    for action in ("install", "remove"):
        assert "not our plugin" in home.cli("plugin", action, code=1).stderr
    assert plugin.path().read_text() == "mine"


def test_windows_terminal_does_not_split_our_command():
    assert terminal.windows_terminal_command("wt", [r"C:\a;b\tray.exe"]) == ["wt", "new-tab", r"C:\a\;b\tray.exe"]


def test_the_always_on_process_and_status_import_only_what_they_need():
    def loaded(module):
        script = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
        )

    assert not {"filelock", "mcp", "tkinter", "httpx", "plyer", "sqlite3"} & loaded("opencode_tray.tray.icon.app")
    assert not {"psutil", "msgspec", "httpx"} & loaded("opencode_tray.tray.cli.status")
    assert "opencode_tray.tray" not in loaded("opencode_tray.core.service.assembly, opencode_tray.core.teams.lifecycle")
