"""The window's connection to the service. All that can block runs on a thread, and calls back on Qt's."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt, Signal

from ...core.base.errors import TrayError, explain
from ...core.base.threads import start_thread
from ...core.service import client, commands
from ...core.state import views
from ...core.state.model import Snapshot
from ...core.state.model.teams import Progress
from ...core.system.host import host
from ..menu.listing import listed
from ..menu.rows import Entry, Installed
from .left_behind import with_its_failure_told
from .quoting import with_quotes

Result = TypeVar("Result")
_RETRY_SECONDS = 1
# Under a flood of changes, reading them takes at most this share of our time.
_REST_FACTOR = 4
_READS = commands.ReadUsage | commands.ReadActivity | commands.MonitorCommand | commands.ReviewCommand
_WRITES = commands.Rescue | commands.Prompt | commands.ReopenSession | commands.StartSession
log = logging.getLogger(__name__)


class Link(QObject):
    changed = Signal()
    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.state = Snapshot()
        self.entries: list[Entry] = []
        self.installed = Installed()
        self.unfinished: set[object] = set()  # the jobs that the process must see the end of
        self.is_live = False
        self.trouble: Exception | None = None  # why it is not
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def subscribe_to_snapshots(self) -> None:
        start_thread("snapshots", self._follow)

    def look_for_desktop(self) -> None:
        def take(is_there: bool) -> None:
            self.installed = replace(self.installed, desktop=is_there)

        self.run(client.has_desktop, take, lambda _why: None)

    def is_stale(self, name: str | None) -> bool:
        """Whether an id or a folder is of a machine to which the link is lost."""
        return views.lost_link_of(self.state, name) is not None

    def take(self, state: Snapshot, entries: list[Entry]) -> None:
        self.state, self.entries, self.is_live, self.trouble = state, entries, True, None
        self.changed.emit()

    def lose(self, trouble: Exception) -> None:
        self.is_live, self.trouble = False, trouble
        self.changed.emit()

    def send(
        self,
        command: commands.Command[Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object],
        progress: Progress = lambda step: None,
        on: str | None = None,
    ) -> None:
        host.pass_on_the_right_to_raise_windows()
        # Anything else may have started something, which only it can finish or undo, or has a draft to clear.
        only_reads = isinstance(command, _READS) and not isinstance(command, _WRITES)

        def send() -> Result:
            return client.send(
                command, lambda step: self._posted.emit(lambda: progress(step)), from_the_window=True, on=on
            )

        self.run(lambda: with_its_failure_told(command, send), done, failed, may_be_abandoned=only_reads)

    def run(
        self,
        job: Callable[[], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object],
        may_be_abandoned: bool = True,
    ) -> None:
        def attempt() -> None:
            try:
                result = job()
            except Exception as error:
                if not isinstance(error, TrayError | OSError):
                    log.exception("a command failed")
                reason = with_quotes(explain(error))
                self._posted.emit(lambda: failed(reason))
            else:
                self._posted.emit(lambda: done(result))
            self._posted.emit(lambda: self.unfinished.discard(attempt))

        if not may_be_abandoned:
            self.unfinished.add(attempt)
        threading.Thread(target=attempt, name="command", daemon=may_be_abandoned).start()

    def wait_for(self, action: Callable[[], None]) -> None:
        """Run `action` on Qt's thread and wait for it. Call it only from another thread."""
        finished: Future[None] = Future()

        def act() -> None:
            try:
                action()
            except Exception as error:
                finished.set_exception(error)
            else:
                finished.set_result(None)

        self._posted.emit(act)
        finished.result()

    def _call(self, action: Callable[[], object]) -> None:
        action()

    def _follow(self) -> None:
        told = None
        while True:
            trouble: Exception = client.NotRunning()
            try:
                for state in client.snapshots():
                    self._pass_on(state)
                    told = None
            except msgspec.ValidationError:
                trouble = client.AnotherRelease()
            except TrayError as error:
                trouble = error
            if str(trouble) != told:
                told = str(trouble)
                self._posted.emit(lambda trouble=trouble: self.lose(trouble))
            time.sleep(_RETRY_SECONDS)

    def _pass_on(self, state: Snapshot) -> None:
        began = time.monotonic()
        if any(map(views.needs_the_plugin, state.instances.values())):
            self.installed = replace(self.installed, plugin=client.has_the_plugin())
        entries = listed(state, self.installed)
        self.wait_for(lambda: self.take(state, entries))
        time.sleep(min(_REST_FACTOR * (time.monotonic() - began), _RETRY_SECONDS))
