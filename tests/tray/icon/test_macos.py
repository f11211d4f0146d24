"""The icon on macOS: pystray's real back end runs on a strict fake of AppKit. No Mac is involved."""

import importlib
import queue
import sys
import threading
import types
from unittest.mock import Mock

import pytest

from opencode_tray.core.service import commands
from opencode_tray.core.state import observations as seen
from opencode_tray.tray.icon.menu.build import view_of
from tests.support.states import KILLED, instance, play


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
    state, _ = play(instance(1, directory="/first"), instance(2, directory="/second"))
    open_menu = mac.show(state)
    mac.show(play(seen.Exited("1", KILLED), instance(3, directory="/third"), state=state)[0])
    for project in ("first", "second"):
        mac.shell._delegate.activate_menu_item(find(open_menu, project, "Stop"))
    assert mac.clicks == [commands.Stop("2")]
    assert mac.button.given["setToolTip_"] == ("OpenCode: 1 down",) and mac.button.given["setHidden_"] == (False,)
    assert mac.app.given["setActivationPolicy_"] == (1,)
