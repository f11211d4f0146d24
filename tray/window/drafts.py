"""Drafts: text that was typed and not sent. Each is kept until it is sent or erased, also through a crash."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ...core.base import config, paths, stored
from ...core.base.errors import TrayError, explain
from ...core.state.model.small_files import SavedDrafts

# Even as JSON's longest escapes, this many characters stay under a stored file's limit.
_SURELY_FITS = 1_200_000
_SAVE_WITHIN_MS, _TRY_AGAIN_MS = 1000, 5000


def _path() -> Path:
    return paths.state_dir() / "drafts.json"


class Drafts(QObject):
    trouble_changed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.trouble = ""  # why they are not saved
        self._texts, self._was_read = dict[str, str](), False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._save)
        try:
            self._read_once()
        except (TrayError, OSError) as error:
            self._fail(error)

    def get(self, key: str) -> str:
        return self._texts.get(key, "")

    def put(self, key: str, text: str) -> None:
        if text != self.get(key):
            self._texts.pop(key, None)
            if text:
                self._texts[key] = text
            if not self._timer.isActive():  # or typing without a pause would put the saving off for ever
                self._timer.start(_SAVE_WITHIN_MS)

    def save_now(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self._save()

    def _read_once(self) -> None:
        if not self._was_read:
            saved = stored.load_newest(_path(), SavedDrafts) or SavedDrafts()
            self._texts, self._was_read = {**saved.texts, **self._texts}, True

    def _save(self) -> None:
        try:
            self._read_once()
            reading = config.read()
            if reading.is_in_doubt:  # `private` may be meant, or not: so nothing is added, and nothing erased
                raise TrayError("The settings cannot be read in full. Correct them.")
            stored.save_or_put_aside(_path(), SavedDrafts({} if reading.settings.sessions.private else self._texts))
        except (TrayError, OSError) as error:
            self._fail(error)
        else:
            self._tell("")

    def _fail(self, error: Exception) -> None:
        self._timer.start(_TRY_AGAIN_MS)
        remedy = " Send or shorten the longest." * (sum(map(len, self._texts.values())) > _SURELY_FITS)
        self._tell(f"Your drafts are not being saved. {explain(error)}{remedy}")

    def _tell(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self.trouble_changed.emit(trouble)
