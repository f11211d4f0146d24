"""Stand-ins for an agent in a terminal, which tell whether the keyboard reaches them."""

import sys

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

    def has_the_keyboard(self, desktop):
        """Waits until it has."""
        (typed := self._folder / "typed").unlink(missing_ok=True)
        wait_for(
            lambda: typed.exists() or desktop.type_a_line(),
            lambda: (desktop.screenshot("failure"), self.name)[1],
            30,
            0.3,
        )
