"""Installing the package, and starting at login."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.system.host import host
from opencode_tray.core.system.linux import desktop_entry
from tests.support import needs
from tests.support.home import CLI, free_port
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.only_on("linux", "darwin")


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_outside_the_checkout(home, source):
    copy, target = home.path / "source", home.path / "site packages"
    wanted = ("core", "tray", "assets", "packaging", "pyproject.toml", "README.md", "LICENSE", ".gitignore")
    copy.mkdir()
    run("cp", "-R", "-P", *(ROOT / name for name in wanted), copy)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", home.path, copy)
        (package,) = home.path.glob("*.whl")
    else:
        git = [needs.need("git"), "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *step)
        package = f"git+{copy.as_uri()}"
    run(*pip, "install", *offline, "--target", target, package)
    shutil.rmtree(copy)

    assert {path.name for path in target.iterdir() if "dist-info" not in path.name} == {"opencode_tray", "bin"}
    os.environ["PYTHONPATH"] = str(target)
    script = "from opencode_tray.core.base.paths import ASSETS as A; print(A, (A / 'roles/reviewer.md').read_text())"
    assert run(sys.executable, "-c", script, cwd=home.path).startswith(str(target))
    assert run(target / "bin" / "opencode-tray", "status", cwd=home.path).startswith("off")
    assert "Installed" in run(target / "bin" / "opencode-tray", "plugin", "install", cwd=home.path)


@pytest.mark.only_on("linux")
def test_the_login_entry_starts_the_tray_from_an_odd_path(home):
    """GLib reads the entry, as it does at login on GNOME and Xfce."""
    gio, odd = needs.need("gio", "libglib2.0-bin"), home.path / 'My "apps" $HOME `id`'
    odd.symlink_to(Path(CLI[0]).parents[1])
    run(odd / Path(CLI[0]).relative_to(Path(CLI[0]).parents[1]), *CLI[1:], "autostart", "on")
    assert host.starts_at_login()
    home.start([gio, "launch", desktop_entry.autostart_path()])
    wait_for((paths.state_dir() / "control.json").exists)
    home.cli("autostart", "off")
    assert not desktop_entry.autostart_path().exists()


def test_opencode_gets_the_users_own_environment(home, opencode1, tray):
    """Above all from a frozen build, whose libraries OpenCode must not load."""
    os.environ["LD_LIBRARY_PATH"] = "/my/libraries"
    home.cli("start", home.project(), "--port", free_port(), env={"OPENCODE_PID": "1"})
    given = psutil.Process(tray().instance()["pid"]).environ()
    assert given.pop("OPENCODE_TRAY_LAUNCH")
    assert {name for name in {*given, *os.environ} if given.get(name) != os.environ.get(name)} <= {"PATH"}
