import json
import subprocess
import sys

import pytest

from opencode_tray.core import __version__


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


def test_the_always_on_process_and_status_import_only_what_they_need():
    def loaded(module):
        script = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
        )

    assert not {"filelock", "mcp", "PySide6", "tomlkit", "httpx", "ssl", "_hashlib", "plyer", "sqlite3"} & loaded(
        "opencode_tray.tray.cli.resident, opencode_tray.core.opencode.connection"
    )
    assert not {"psutil", "msgspec", "httpx"} & loaded("opencode_tray.tray.cli.status")
    assert "opencode_tray.tray" not in loaded(
        "opencode_tray.core.service.app.service, opencode_tray.core.teams.lifecycle"
    )
