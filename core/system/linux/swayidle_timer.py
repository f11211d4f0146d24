"""Holding off a timer of swayidle's that suspends.

From systemd 257, logind's "block" refuses a suspend of the user's own too, so it is held only while they are away.
A hold against idleness is no way: swayidle then drops all its timers, with their `resume` that lights the screen again.
"""

import contextlib
import getopt
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from ..sleep_timer import LEAD_SECONDS, MaySuspend
from . import wayland_idle

assert sys.platform == "linux"

_SUSPENDS = re.compile(
    r"\b(?:systemctl|loginctl)(?: +-\S+)* +(?:suspend|hibernate|hybrid-sleep|sleep)[^;&|]*|\b(?:zzz|pm-suspend)\b"
)
_HEEDS_LOGIND = re.compile(r"\w+ctl(?!.* -).*")  # with no option, such as -i
_SAME_DESKTOP = ("WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
_ASKS_US = "keeps_awake"
_REMEDY = (
    f"""Turn it off, or put this before its command: opencode-tray status --json | grep -q '"{_ASKS_US}": true' ||"""
)
_UNSURE_SECONDS = 7  # the compositor takes five to tell a new listener that there is no input


class SwayidleTimer:
    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._input: wayland_idle.WaylandIdle | None = None
        self._listening_since = 0.0

    def hold_off(self, block: Callable[[], int] | None) -> None:
        """`block` takes logind's hold against the user's own suspend, if it has one. Raises MaySuspend."""
        timers = list(_timers()) if os.environ.get("WAYLAND_DISPLAY") else []
        if not timers:
            self.release()
        elif not block or not all(_HEEDS_LOGIND.fullmatch(command) for _, command in timers):
            self.release()
            raise MaySuspend("swayidle", _REMEDY)
        elif not self._may_be_near(min(timers)[0]):
            self._unblock()
        elif self._descriptor is None:
            self._descriptor = block()

    def release(self) -> None:
        self._unblock()
        if self._input:
            self._input.close()
            self._input = None

    def _unblock(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _may_be_near(self, timer: int) -> bool:
        """With no input since we began to listen, the user may have been away for any time."""
        if not self._input:
            with contextlib.suppress(OSError):
                self._input, self._listening_since = wayland_idle.WaylandIdle(), time.monotonic()
        idle = self._input.seconds_since_input() if self._input else None
        listened = time.monotonic() - self._listening_since
        return idle is None or idle >= min(timer - LEAD_SECONDS, listened - _UNSURE_SECONDS)


def _timers() -> Iterator[tuple[int, str]]:
    """The seconds and the command of each timer on this desktop that suspends without asking us."""
    for pid in psutil.pids():
        with contextlib.suppress(OSError, ValueError, psutil.Error, getopt.GetoptError):
            if Path(f"/proc/{pid}/comm").read_bytes() != b"swayidle\n":
                continue
            words = _words_of(psutil.Process(pid))
            for word, seconds, command in zip(words, words[1:], words[2:], strict=False):
                if word == "timeout" and seconds.isdecimal() and int(seconds) and _ASKS_US not in command:
                    yield from ((int(seconds), each) for each in _SUSPENDS.findall(command))


def _words_of(swayidle: psutil.Process) -> list[str]:
    """Its arguments and its config file, which have one syntax. Empty if it is another desktop's."""
    variables = swayidle.environ()
    if any(variables.get(name) != os.environ.get(name) for name in _SAME_DESKTOP):
        return []
    options, words = getopt.gnu_getopt(swayidle.cmdline()[1:], "C:dwS:")
    home = Path(variables.get("HOME", "/"))
    folders = (
        Path(variables.get("XDG_CONFIG_HOME") or home / ".config", "swayidle"),
        home / ".swayidle",
        "/etc/swayidle",
    )
    given = dict(options).get("-C")
    for file in [Path(swayidle.cwd(), given)] if given else (Path(each, "config") for each in folders):
        if file.is_file():
            for line in file.read_text(errors="replace").splitlines():
                with contextlib.suppress(ValueError):
                    words += shlex.split(line, comments=True)
            break
    return words
