"""config.toml, read again whenever it changes. It belongs to the scan."""

import os
from collections.abc import Callable

from ..base import config, paths
from ..base.files import Stamp, change_stamp
from ..base.settings import Settings
from ..state import observations as seen
from .engine import Engine


class SettingsFile:
    def __init__(self, engine: Engine, apply: Callable[[Settings], None]) -> None:
        self._engine, self._apply = engine, apply
        self._path = str(paths.config_file())
        self._in_force: Settings | None = None
        self._stamp: Stamp | None = None

    def files(self) -> list[str]:
        return [self._path]

    def poll(self) -> None:
        # On Windows a change of permissions leaves the stamp as it is, so an unreadable file is tried again.
        stamp = change_stamp(self._path) if os.access(self._path, os.R_OK) else None
        if self._in_force and stamp == self._stamp:
            return
        settings, mistakes = config.load(self._in_force)
        self._engine.post(seen.SettingsRead(settings))
        self._engine.report("settings", *mistakes)
        self._engine.settled()
        self._apply(settings)
        self._in_force, self._stamp = settings, stamp
