"""Stand-ins for an agent in a terminal, which tell whether the keyboard reaches them."""

import ast
import subprocess
import sys
import threading

import pytest

from opencode_tray.core.system import focus_helper, keyboard
from tests.support.waiting import wait_for

_SCRIPT = """
import os, pathlib, sys
name, folder = sys.argv[1], pathlib.Path(sys.argv[2])
print(f"\\x1b]2;{name}\\x07This is {name}")
(folder / "pid.new").write_text(str(os.getpid()))
(folder / "pid.new").rename(folder / "pid")
for line in sys.stdin:
    (folder / "typed").touch()
"""


class Typist:
    def __init__(self, home, name):
        self.name, self._folder = name, home.project(name)
        (script := home.path / "typist.py").write_text(_SCRIPT)
        self.command = [sys.executable, str(script), name, str(self._folder)]

    @property
    def pid(self):
        wait_for((self._folder / "pid").exists, f"{self.name} to start")
        return int((self._folder / "pid").read_text())

    def has_focus_inside(self, desktop):
        """Waits until it has."""
        (typed := self._folder / "typed").unlink(missing_ok=True)
        wait_for(
            lambda: typed.exists() or desktop.type_a_line(),
            lambda: (desktop.screenshot("failure"), self.name)[1],
            30,
            0.3,
        )


@pytest.fixture(autouse=True)
def right_to_the_keyboard(home):
    """Import it where tests call the code that moves the keyboard, and not a command."""
    with keyboard.asked_for():
        yield


class Typing:
    """A user who goes on typing lines, for as long as it is entered. `press` types one."""

    def __init__(self, press):
        self._press, self._stopped, self.lines = press, threading.Event(), 0
        self._thread = threading.Thread(target=self._type)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def _type(self):
        while not self._stopped.wait(0.2):
            self._press()
            self.lines += 1

    def some_more(self):
        so_far = self.lines
        wait_for(lambda: self.lines > so_far + 5)


def is_focused(pid):
    """Asked in a new process, since Xlib cannot go from one kind of X server to another."""
    script = f"from opencode_tray.core.system.terminals import reaching; print(reaching.focus_of({pid})[0])"
    return ast.literal_eval(subprocess.check_output([sys.executable, "-P", "-c", script], text=True))


def is_watched(pid):
    return focus_helper.title_in_view(pid) is not None
