"""The ways in which a notification reaches the screen. A route raises TrayError if it could not."""

import html
import json
import subprocess
from collections.abc import Callable

from ....core.base import helpers, paths
from ....core.base.errors import TrayError
from ....core.system import programs
from ....core.system.host import host
from ....core.system.macos.applescript import osascript
from .notice import Notice

Withdraw = Callable[[], None]
Route = Callable[[Notice], Withdraw | None]
_PLYER_SECONDS = 12


class Undecided(TrayError):
    """It may yet appear, so trying another route could show it twice."""


def choose(backend: str, native: Route | None) -> Route:
    if backend == "plyer" or native is None:
        return through_plyer
    if backend == "native":
        return native

    def native_then_plyer(notice: Notice) -> Withdraw | None:
        try:
            return native(notice)
        except Undecided:
            raise
        except TrayError:
            through_plyer(notice)
            if host.name == "linux":
                raise  # plyer reports no failure here, and needs the same service
            return None

    return native_then_plyer


def through_osascript(notice: Notice) -> None:
    script = ["display notification (item 1 of given) with title (item 2 of given)"]
    try:
        done = programs.run(osascript(script, notice.body, notice.title), timeout=10)
    except subprocess.TimeoutExpired:
        raise Undecided("osascript did not answer. See Recent events for what happened.") from None
    if done.returncode:
        raise TrayError("osascript refused. Allow Script Editor in System Settings, Notifications.")


def through_plyer(notice: Notice) -> None:
    """In a process of its own: plyer blocks for 75 s on a frozen daemon, and leaves icons behind on Windows."""
    message = json.dumps([notice.title, notice.body, notice.urgency]).encode()
    try:
        code = programs.feed(host.own_command(helpers.NotifyWithPlyer()), message, _PLYER_SECONDS)
    except subprocess.TimeoutExpired:
        raise Undecided("The notification service did not answer. Restart it; see Recent events meanwhile.") from None
    if code:
        remedy = {"linux": "Install notify-send (libnotify-bin)", "macos": "Install pyobjus"}.get(host.name)
        raise TrayError(f"plyer could not show it. {remedy or 'Turn notifications on'}, or set notifications.backend.")


def show_with_plyer(title: str, body: str, urgency: str) -> None:
    """That process's end."""
    if host.name == "linux":
        # Not plyer's own choice, which takes any machine with an /app folder for Flatpak and quotes nothing.
        from plyer.platforms.linux.notification import NotifySendNotification

        body = html.escape(body, quote=False).replace("\\", "\\\\")
        title, body = (f" {text}" if text.startswith("-") else text for text in (title, body))  # else an option
        lifetime = "0" if urgency == "critical" else "6000"
        NotifySendNotification()._notify(
            title=title, message=body, app_name=paths.APP, urgency=urgency, expire_time=lifetime
        )
    else:
        from plyer import notification

        notification.notify(title=title, message=body, app_name=paths.APP, timeout=5)
