"""What has been typed and not sent. It outlasts a change of page, the window and a crash of it."""

import contextlib
from pathlib import Path

from msgspec import field
from PySide6.QtCore import QObject, QTimer

from ...core.base import config, paths, stored
from ...core.base.errors import TrayError

_KEPT, _LONGEST = 20, 100_000
_SAVE_AFTER_MS = 1000


class _Saved(stored.Stored, frozen=True):
    texts: dict[str, str] = field(default_factory=dict)


def _path() -> Path:
    return paths.state_dir() / "drafts.json"


class Drafts(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._texts, self._can_save = dict[str, str](), False
        with contextlib.suppress(TrayError, OSError):  # one that cannot be read is left as it is
            self._texts, self._can_save = dict((stored.load(_path(), _Saved) or _Saved()).texts), True
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._timer.timeout.connect(self._save)

    def get(self, key: str) -> str:
        return self._texts.get(key, "")

    def put(self, key: str, text: str) -> None:
        if text != self.get(key):
            self._texts.pop(key, None)
            if text:
                self._texts[key] = text
            self._timer.start()

    def save_now(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self._save()

    def _save(self) -> None:
        fitting = [(key, text) for key, text in self._texts.items() if len(text) <= _LONGEST][-_KEPT:]
        may_keep = not config.load()[0].sessions.private
        with contextlib.suppress(OSError):
            if self._can_save:
                stored.save(_path(), _Saved(dict(fitting) if may_keep else {}))
