"""macOS, against strict fakes: pystray's real back end runs on a fake AppKit. No Mac is involved."""

import importlib
import os
import plistlib
import queue
import select
import subprocess
import sys
import threading
import types
from pathlib import Path
from unittest.mock import Mock

import pytest

from opencode_tray.core.opencode import desktop
from opencode_tray.core.state import observations as seen
from opencode_tray.core.system import autostart, foreground, process, programs, terminal
from opencode_tray.tray.icon.menu.build import view_of
from opencode_tray.tray.icon.menu.rows import Action
from opencode_tray.tray.icon.notify import routes
from opencode_tray.tray.icon.notify.notice import plain
from tests.support.states import KILLED, instance, play

HOSTILE = '-e "end run" \\ & (do shell script "id")'


class Cocoa:
    """Has only the selectors named, and fails any call from another thread."""

    def __init__(self, selectors, **results):
        self.given, self.items = {}, []
        self._results = {**dict.fromkeys(selectors.split()), **results}

    def __getattr__(self, selector):
        if selector not in self._results:
            raise AttributeError(selector)

        def call(*arguments):
            assert threading.current_thread() is threading.main_thread(), f"{selector} off the main thread"
            assert len(arguments) == selector.count("_")
            self.given[selector] = arguments
            self.items += arguments if selector == "addItem_" else ()
            return self if selector.startswith("init") else self._results[selector]

        return call

    def tag(self):
        return self.given["setTag_"][0]


def _class(selectors, **more):
    return types.SimpleNamespace(alloc=lambda: Cocoa(selectors), **more)


@pytest.fixture
def mac(monkeypatch):
    button = Cocoa("setTarget_ setAction_ setHidden_ setToolTip_ setImage_")
    item, app, main_queue = Cocoa("setMenu_", button=button), Cocoa("setActivationPolicy_ run"), queue.Queue()
    bar = Cocoa("", statusItemWithLength_=item, thickness=22.0)
    setters = "setSubmenu_ setAction_ setTarget_ setTag_ setState_ setEnabled_"
    delegate = type("NSObject", (), {"alloc": classmethod(lambda cls: cls()), "init": lambda self: self})
    appkit = types.SimpleNamespace(
        NSApplication=Cocoa("", sharedApplication=app),
        NSStatusBar=Cocoa("", systemStatusBar=bar),
        NSImage=_class("initWithData_ size"),
        NSMenu=_class("initWithTitle_ setAutoenablesItems_ addItem_"),
        NSMenuItem=_class(f"initWithTitle_action_keyEquivalent_ {setters}", separatorItem=lambda: None),
        NSVariableStatusItemLength=-1,
        NSOnState=1,
        NSOffState=0,
    )
    tools = types.SimpleNamespace(AppHelper=types.SimpleNamespace(callAfter=lambda *call: main_queue.put(call)))
    fakes = {
        "AppKit": appkit,
        "Foundation": types.SimpleNamespace(NSObject=delegate, NSData=bytes),
        "PyObjCTools": tools,
    }
    fakes.update(
        {"PyObjCTools.MachSignals": Mock(), "objc": types.SimpleNamespace(namedSelector=lambda _: lambda f: f)}
    )
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    for name, module in fakes.items():
        monkeypatch.setitem(sys.modules, name, module)
    importlib.reload(importlib.import_module("pystray._darwin"))
    clicks = []
    shell = importlib.reload(importlib.import_module("opencode_tray.tray.icon.shells.macos")).MacShell(clicks.append)

    def show_from_another_thread(state):
        thread = threading.Thread(target=shell.show, args=(view_of(state, False),))
        thread.start()
        thread.join()
        function, *arguments = main_queue.get_nowait()
        function(*arguments)
        return item.given["setMenu_"][0]

    yield types.SimpleNamespace(shell=shell, show=show_from_another_thread, clicks=clicks, app=app, button=button)
    shell.visible = False


def find(menu, *path):
    item = next(each for each in menu.items if each and path[0] in each.given["initWithTitle_action_keyEquivalent_"][0])
    return find(item.given["setSubmenu_"][0], *path[1:]) if path[1:] else item


def test_the_toolkit_is_called_only_on_the_main_thread_and_an_old_menu_keeps_its_meaning(mac):
    """Scenario 29."""
    state, _ = play(instance(1, directory="/first"), instance(2, directory="/second"))
    open_menu = mac.show(state)
    mac.show(play(seen.Exited("1", KILLED), instance(3, directory="/third"), state=state)[0])
    for project in ("first", "second"):
        mac.shell._delegate.activate_menu_item(find(open_menu, project, "Stop"))
    assert mac.clicks == [Action("stop", ("2",))]
    assert mac.button.given["setToolTip_"] == ("OpenCode: 1 down",) and mac.button.given["setHidden_"] == (False,)
    assert mac.app.given["setActivationPolicy_"] == (1,)


@pytest.fixture
def commands(monkeypatch):
    ran = []
    monkeypatch.setattr(
        programs, "run", lambda command, **_: ran.append(command) or subprocess.CompletedProcess(command, 0)
    )
    return ran


def test_text_reaches_applescript_only_as_arguments(home, commands):
    routes.through_osascript(plain(HOSTILE, HOSTILE))
    terminal.open_on_macos(["/My Apps/tray", HOSTILE])
    (home.path / "Applications/iTerm.app").mkdir(parents=True)
    terminal.open_on_macos(["/My Apps/tray", HOSTILE])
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
    assert foreground.bundle_of(above) == "/Applications/iTerm.app"


def test_the_launch_agent_keeps_its_arguments_whole():
    agent = plistlib.loads(autostart.launch_agent([command := str(Path("/My Apps/<tray> & co"))]))
    assert (agent["ProgramArguments"], agent["RunAtLoad"], agent["AbandonProcessGroup"]) == ([command], True, True)


@pytest.mark.only_on("linux")
def test_kqueue_is_asked_for_the_status_and_a_refusal_is_passed_on(monkeypatch):
    """The numbers are those of <sys/event.h>."""
    events, me = queue.Queue(), process.identify(os.getpid())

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
    waiter = module.KqueueWaiter(lambda *told: endings.put(told))
    with pytest.raises(PermissionError):
        waiter.watch(process.identify(os.getppid()))
    waiter.watch(me)
    events.put(types.SimpleNamespace(ident=me.pid, fflags=0x84000000, data=0x02000000 | 9))
    assert endings.get(timeout=30) == (me, KILLED)
