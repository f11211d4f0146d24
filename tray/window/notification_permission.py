"""The welcome's row that shows whether macOS allows our notifications. It follows the answer while it is in view."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from ...core.base.errors import TrayError
from ...core.system.macos import notification_permission
from .parts.buttons import Button
from .parts.layout import box, column, row
from .performer import Performer
from .quoting import with_quotes
from .settings.checks import command_for
from .settings.editors import Setting
from .settings.set_up import done_mark

_LOOK_AGAIN_MS = 1000


class NotificationPermission(Setting):
    def __init__(self, perform: Performer) -> None:
        self._check = notification_permission.check()
        remedy = self._check.remedy
        assert remedy
        self._mark, self._button = done_mark("Allowed"), Button(remedy.label, lambda: perform(command_for(remedy)))
        super().__init__("Notifications", " ", box(row(column(None, self._mark, None), self._button)))
        self._timer = QTimer(self, interval=_LOOK_AGAIN_MS)
        self._timer.timeout.connect(self._look)

    def showEvent(self, event: QShowEvent) -> None:
        self._look()
        self._timer.start()
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()
        super().hideEvent(event)

    def _look(self) -> None:
        obstacle = ""
        try:
            self._check.run()
        except TrayError as error:
            obstacle = with_quotes(str(error))
        self.meaning.setText(obstacle or "So that you hear when an agent needs you, or has ended.")
        self._mark.setVisible(not obstacle)
        self._button.setVisible(bool(obstacle))
