"""The window itself. A page is built, and imported, when it is first shown."""

import os
from typing import assert_never

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from ...core.base import paths
from ...core.base.checks import Checks
from ...core.base.errors import explain
from ...core.service import client, commands
from ...core.service.commands import OpenWindow, WindowRequest
from ...core.state.model.saved_window import SavedWindow
from ...core.system import activation
from ...core.wording.summary import summarize
from .drafts import Drafts
from .link import Link
from .parts.buttons import IrreversibleButton
from .parts.layout import column, row, scrolled
from .parts.notes import Note
from .parts.page import Page
from .parts.tab_order import set_tab_order
from .performer import Performer
from .presence import Presence
from .remembering import Saver, recall
from .sidebar import KEYS, Sidebar, icon_for

_USUAL_SIZE, _LEAST_SIZE = QSize(1120, 700), QSize(640, 540)
_FOLD_BELOW = 1000  # the width under which the sidebar is only glyphs


class Frame(QWidget):
    def __init__(self, link: Link, checks: Checks) -> None:
        super().__init__()
        self._link, self._checks, self._drafts = link, checks, Drafts(self)
        self._pages: dict[commands.Page, Page] = {}
        self._stack, self._outcome, self._connection = QStackedWidget(), Note(), Note()
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # or a hidden page counts
        saved = recall()
        self._presence, self._unsaved = Presence(self, saved.visits), Note(self)
        self._saver = Saver(self, self._describe)
        self._presence.visits_changed.connect(self._saver.save_soon)
        self._unsaved.say(self._drafts.trouble, "attention")
        self._drafts.trouble_changed.connect(lambda trouble: self._unsaved.say(trouble, "attention"))
        self._state = ""
        self._perform = Performer(link, self._outcome)
        self._sidebar = Sidebar(link, self._perform)
        self._sidebar.pages.chosen.connect(lambda: self._show_page(self._sidebar.pages.current() or "agents"))
        self._sidebar.pages.opened.connect(lambda: self.go_to(OpenWindow()))
        content = column(self._connection, self._unsaved, self._outcome, (self._stack, 1), gap=12)
        content.setContentsMargins(16, 14, 16, 16)
        self.setLayout(row(scrolled(row(self._sidebar, (content, 1), gap=0), _LEAST_SIZE)))  # for a smaller screen
        self.setObjectName("frame")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setWindowTitle(paths.DISPLAY_NAME)
        available = self.screen().availableSize()
        room = available - QSize(20, 50)
        self.setMinimumSize(_LEAST_SIZE.boundedTo(room))
        self.resize(QSize(*saved.size).boundedTo(available) if saved.size else _USUAL_SIZE.boundedTo(room))
        if saved.is_maximized:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        for page, keys in KEYS.items():
            QShortcut(QKeySequence(keys), self, lambda page=page: self.go_to(OpenWindow(page)))
        for keys in ("Ctrl+W", "Ctrl+Q"):
            QShortcut(QKeySequence(keys), self, self.close)
        link.changed.connect(self._show_icon_and_connection)

    def present(self, request: WindowRequest) -> None:
        self.go_to(request.command)
        is_wayland = QGuiApplication.platformName().startswith("wayland")
        if is_wayland and not request.activation_token and not self.isActiveWindow():
            self.hide()  # without a token, only a new window may come to the front
        if not self.isActiveWindow():  # the window appears under the pointer, so ignore a stray click
            for button in self.findChildren(IrreversibleButton):
                button.settle()
        if request.activation_token:
            os.environ[activation.VARIABLE] = request.activation_token  # where Qt looks for it
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.windowHandle().installEventFilter(self._presence)  # Qt installs a filter only once
        self._presence.note_input()  # opening the window counts as the user being here
        self.raise_()
        self.activateWindow()

    def go_to(self, asked: OpenWindow) -> None:
        self._show_page(asked.page or self._sidebar.pages.current() or "agents").present(asked)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._sidebar.fold(self.width() < _FOLD_BELOW)
        self._saver.save_soon()
        super().resizeEvent(event)

    def save(self) -> None:
        self._drafts.save_now()

    def closeEvent(self, event: QCloseEvent) -> None:
        was_warned = bool(self._drafts.trouble)
        self.save()
        if self._drafts.trouble and not was_warned:  # the window stays once, so that the warning is seen
            event.ignore()
        self._saver.save_now()
        for name, page in self._pages.items():
            if not page.may_close():
                self._show_page(name)
                event.ignore()

    def _describe(self) -> SavedWindow:
        size = self.normalGeometry().size() if self.isMaximized() or self.isFullScreen() else self.size()
        known = None if size.isEmpty() else (size.width(), size.height())
        return SavedWindow(known, self.isMaximized(), self._presence.visits)

    def _show_page(self, name: commands.Page) -> Page:
        if name not in self._pages:
            self._pages[name] = self._build(name)
            self._stack.addWidget(self._pages[name])
            set_tab_order(self)
        if self._stack.currentWidget() is not self._pages[name]:
            self._sidebar.pages.setFocus()  # or Qt would give the keyboard to the page's first button
            self._outcome.clear()
        self._sidebar.pages.choose(name)
        self._stack.setCurrentWidget(self._pages[name])
        return self._pages[name]

    def _build(self, name: commands.Page) -> Page:
        match name:
            case "agents":
                from .agents.page import AgentsPage

                return AgentsPage(self._link, self._drafts, self._presence, self.go_to)
            case "activity":
                from .activity.page import ActivityPage

                return ActivityPage(self._link, self._presence, self.go_to)
            case "usage":
                from .usage import UsagePage

                return UsagePage(self._link)
            case "session":
                from .new_session import SessionPage

                return SessionPage(self._link, self._drafts, self.go_to)
            case "teammate":
                from .teammate import TeammatePage

                return TeammatePage(self._link, self._drafts, self.go_to, self._perform)
            case "settings":
                from .settings.page import SettingsPage

                return SettingsPage(self._link, self._checks)
            case "trash":
                from .trash import TrashPage

                return TrashPage(self._link, self._perform, self.go_to, self._sidebar.show_trash_count)
            case "welcome":
                from .welcome import WelcomePage

                return WelcomePage(self._link, self._checks, self.go_to)
        assert_never(name)

    def _show_icon_and_connection(self) -> None:
        if (state := summarize(self._link.state)[0] if self._link.is_live else "off") != self._state:
            self._state = state
            self._sidebar.icon.show_state(state)
            self.setWindowIcon(icon_for(state))
        if isinstance(self._link.trouble, client.NotRunning):
            text = "The tray is not running, so nothing is being watched."
            self._connection.say(text, "attention", "Start it", self._start_the_tray)
        elif isinstance(self._link.trouble, client.AnotherRelease):
            text = "The running tray is of another release. Agents carry on while it is replaced."
            self._connection.say(text, "attention", "Replace it", self._start_the_tray)
        else:
            self._connection.fail(explain(self._link.trouble) if self._link.trouble else "")

    def _start_the_tray(self) -> None:
        self._connection.wait("Starting the tray…")
        self._link.send(
            commands.StartTray(),
            lambda _started: None,
            lambda reason: self._connection.say(reason, "down", "Try again", self._start_the_tray),
        )
