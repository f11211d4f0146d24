"""The processes that outlive a killed instance."""

import contextlib
import threading
import time

import psutil

from ..base import markers
from ..base.errors import TrayError
from ..base.text import count, megabytes
from ..state import observations as seen
from ..state.events import name_of
from ..state.model import Leftover, ProcessId
from ..system import process
from ..watch.dossier import Dossier
from ..watch.engine import Engine
from ..watch.monitor import Monitor

# Most notice within this time that their input has closed, and end by themselves.
_GRACE_SECONDS = 2
_REFRESH_SECONDS = 10


class Leftovers:
    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        self._engine, self._monitor = engine, monitor
        self._orphaned: dict[str, Dossier] = {}
        self._last_ended: object = ()
        self._taken_in: set[str] = set()
        self._due: float | None = None
        self._lock = threading.Lock()

    def poll(self) -> None:
        if self._engine.snapshot.ended is not self._last_ended:
            self._due = min(self._due or float("inf"), time.monotonic() + _GRACE_SECONDS)
            self._take_in_the_dead()
        if self._due and time.monotonic() >= self._due:
            self._due = time.monotonic() + _REFRESH_SECONDS if self._refresh() else None

    def clean_up(self) -> str:
        """Exactly what was shown: by PID and start time, never by name."""
        self._take_in_the_dead()
        found = self._refresh()
        survivors = process.end(each.process for each in found)
        self._refresh()
        if survivors:
            raise TrayError(f"PID {survivors[0].pid} could not be ended. End it yourself, perhaps as an administrator.")
        size = megabytes(sum(each.rss_bytes for each in found))
        return f"Ended {count(len(found), 'process', 'processes')} ({size})." if found else "Nothing was left behind."

    def _take_in_the_dead(self) -> None:
        with self._lock:
            self._last_ended = ended = self._engine.snapshot.ended
            for each in ended:
                # What a terminal leaves when the user quits it, such as a browser, was meant to stay.
                is_abrupt = each.ending.reason != "NormalExit" and each.instance.kind != "desktop"
                dossier = self._monitor.dossier(each.instance.key)
                if is_abrupt and dossier and dossier.descendants and each.instance.key not in self._taken_in:
                    self._orphaned[each.instance.key] = dossier
            self._taken_in = {each.instance.key for each in ended}

    def _refresh(self) -> list[Leftover]:
        with self._lock:
            live = self._engine.snapshot.instances
            found = {
                key: [left for each in dossier.descendants if each.key not in live and (left := _of(each, dossier))]
                for key, dossier in self._orphaned.items()
            }
            self._orphaned = {key: dossier for key, dossier in self._orphaned.items() if found[key]}
            shown = sorted((each for group in found.values() for each in group), key=lambda each: each.process.pid)
            if tuple(shown) != self._engine.snapshot.leftovers:
                self._engine.post(seen.LeftoversSeen(tuple(shown)))
            return shown


def _of(descendant: ProcessId, dossier: Dossier) -> Leftover | None:
    with contextlib.suppress(psutil.Error):
        found = process.handle(descendant)
        # With another token, it is something that we started on the instance's behalf and that should live on.
        token = process.environment_of(descendant.pid).get(markers.LAUNCH)
        if token in (None, dossier.environment.get(markers.LAUNCH)) and not found.name().startswith("tmux"):
            return Leftover(descendant, found.name(), found.memory_info().rss, name_of(dossier.instance))
    return None
