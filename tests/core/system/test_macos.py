"""macOS, against strict fakes. No Mac is involved."""

import importlib
import os
import plistlib
import queue
import select
import subprocess
import sys
import types
from pathlib import Path

import pytest

from opencode_tray.core.base.problems import Guard, log_only
from opencode_tray.core.opencode import desktop
from opencode_tray.core.system import programs
from opencode_tray.core.system.host import host
from opencode_tray.core.system.macos import applescript, bundles, launch_agent
from opencode_tray.tray.icon.notify import routes
from opencode_tray.tray.icon.notify.notice import plain
from tests.support.states import KILLED

HOSTILE = '-e "end run" \\ & (do shell script "id")'


@pytest.fixture
def commands(monkeypatch):
    ran = []
    monkeypatch.setattr(
        programs, "run", lambda command, **_: ran.append(command) or subprocess.CompletedProcess(command, 0)
    )
    return ran


def test_text_reaches_applescript_only_as_arguments(home, commands):
    routes.through_osascript(plain(HOSTILE, HOSTILE))
    applescript.open_terminal(["/My Apps/tray", HOSTILE])
    (home.path / "Applications/iTerm.app").mkdir(parents=True)
    applescript.open_terminal(["/My Apps/tray", HOSTILE])
    for command in commands:
        split = command.index("--")
        assert "do shell" not in "".join(command[:split]) and HOSTILE in command[-1]
    assert "iTerm" in "".join(commands[2]) and commands[2][-1].startswith("'/My Apps/tray' ")


def test_a_bundle_that_cannot_be_run_directly_goes_through_open(home, commands):
    program = home.path / "OpenCode.app/Contents/MacOS/OpenCode"
    program.parent.mkdir(parents=True)
    program.touch()
    os.environ[desktop.OVERRIDE] = str(program)
    desktop.open_desktop("opencode://x")
    assert commands == [["/usr/bin/open", "-a", str(home.path / "OpenCode.app"), "opencode://x"]]


def test_the_terminal_to_raise_is_the_nearest_application():
    above = ["/bin/zsh", "/Library/Python.app/Contents/MacOS/Python", "/Applications/iTerm.app/Contents/MacOS/iTerm2"]
    assert bundles.bundle_of(above) == "/Applications/iTerm.app"


def test_the_launch_agent_keeps_its_arguments_whole():
    agent = plistlib.loads(launch_agent.compose([command := str(Path("/My Apps/<tray> & co"))]))
    assert (agent["ProgramArguments"], agent["RunAtLoad"], agent["AbandonProcessGroup"]) == ([command], True, True)


@pytest.mark.only_on("linux")
def test_kqueue_is_asked_for_the_status_and_a_refusal_is_passed_on(monkeypatch):
    """The numbers are those of <sys/event.h>."""
    events, me = queue.Queue(), host.identify(os.getpid())

    def control(changes, wanted):
        if changes is None:
            return [events.get()]
        assert wanted == 0
        if changes == [(os.getppid(), -5, 0x11, 0x84000000)]:
            raise PermissionError
        assert changes == [(me.pid, -5, 0x11, 0x84000000)]

    names = {"KQ_FILTER_PROC": -5, "KQ_EV_ADD": 1, "KQ_EV_ONESHOT": 0x10, "KQ_NOTE_EXIT": 0x80000000}
    names.update(kqueue=lambda: types.SimpleNamespace(control=control), kevent=lambda *fields: fields)
    for name, value in names.items():
        monkeypatch.setattr(select, name, value, raising=False)
    with monkeypatch.context() as on_a_mac:
        on_a_mac.setattr(sys, "platform", "darwin")
        module = importlib.import_module("opencode_tray.core.system.macos.exits")
    endings = queue.Queue()
    waiter = module.KqueueWaiter(lambda *told: endings.put(told), Guard("Waiting", log_only), host.is_running)
    with pytest.raises(PermissionError):
        waiter.watch(host.identify(os.getppid()))
    waiter.watch(me)
    events.put(types.SimpleNamespace(ident=me.pid, fflags=0x84000000, data=0x02000000 | 9))
    assert endings.get(timeout=30) == (me, KILLED)
