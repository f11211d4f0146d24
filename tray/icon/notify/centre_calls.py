"""The calls to macOS's notification centre. Its answers come in order, on threads of its own."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import AppKit
import Foundation
import msgspec
import UserNotifications as notifications

from ....core.base.threads import start_thread
from .centre_route import PERMISSION, Order, Report

_CATEGORIES_KEPT = 50


class OpenCodeTrayCentreDelegate(Foundation.NSObject):  # type: ignore[misc]
    def userNotificationCenter_willPresentNotification_withCompletionHandler_(
        self, _centre: Any, _notification: Any, done: Callable[[int], None]
    ) -> None:
        """Ask for a banner, which macOS would not show while we are the active application."""
        done(
            notifications.UNNotificationPresentationOptionBanner
            | notifications.UNNotificationPresentationOptionList
            | notifications.UNNotificationPresentationOptionSound
        )

    def userNotificationCenter_didReceiveNotificationResponse_withCompletionHandler_(
        self, _centre: Any, response: Any, done: Callable[[], None]
    ) -> None:
        try:
            key = str(response.actionIdentifier())
            key = "default" if key == notifications.UNNotificationDefaultActionIdentifier else key
            self.tell(Report(str(response.notification().request().identifier()), "pressed", key))
        finally:
            done()


class Centre:
    def __init__(self, tell: Callable[[Report], None]) -> None:
        self._tell = tell
        self._lock = threading.Lock()
        self._categories: dict[str, Any] = {}
        self._is_asking = False
        self._centre: Any = None
        if Foundation.NSBundle.mainBundle().bundleIdentifier():  # with none, asking for the centre aborts the process
            self._delegate = OpenCodeTrayCentreDelegate.alloc().init()  # the centre does not keep it alive
            self._delegate.tell = tell
            self._centre = notifications.UNUserNotificationCenter.currentNotificationCenter()
            self._centre.setDelegate_(self._delegate)

    def __call__(self, order: Order) -> None:
        if not self._centre:
            self._tell(Report(order.id, "failed", "this program is not in an application bundle"))
        elif order.id == PERMISSION:
            self._ask()
        elif order.title is None:
            self._centre.removeDeliveredNotificationsWithIdentifiers_([order.id])
        else:
            self._post(order)

    def _ask(self) -> None:
        """Ask for the permission. Only the first time does that reach the user, and it is not repeated meanwhile."""

        def with_settings(settings: Any) -> None:  # the user may go to System Settings, and leave the question open
            if settings.authorizationStatus() == notifications.UNAuthorizationStatusAuthorized:
                self._authorised(True, None)

        with self._lock:
            was_asking, self._is_asking = self._is_asking, True
        if was_asking:
            self._centre.getNotificationSettingsWithCompletionHandler_(with_settings)
        else:
            wanted = notifications.UNAuthorizationOptionAlert | notifications.UNAuthorizationOptionSound
            self._centre.requestAuthorizationWithOptions_completionHandler_(wanted, self._authorised)

    def _authorised(self, is_granted: bool, error: Any) -> None:
        self._is_asking = False
        if is_granted:
            self._tell(Report(PERMISSION, "allowed"))
        else:
            self._say_why_not(error)

    def _say_why_not(self, error: Any) -> None:
        """Report what the settings say. The error alone does not tell the user's refusal from a rejected bundle."""

        def with_settings(settings: Any) -> None:
            status = settings.authorizationStatus()
            if status == notifications.UNAuthorizationStatusAuthorized:  # given since the refusal
                self._tell(Report(PERMISSION, "allowed"))
            else:
                is_denied = status == notifications.UNAuthorizationStatusDenied
                self._tell(Report(PERMISSION, "denied" if is_denied else "failed", _text_of(error)))

        self._centre.getNotificationSettingsWithCompletionHandler_(with_settings)

    def _post(self, order: Order) -> None:
        content = notifications.UNMutableNotificationContent.alloc().init()
        content.setTitle_(order.title)
        content.setBody_(order.body)
        content.setCategoryIdentifier_(self._category_for(order))
        if not order.is_silent:
            content.setSound_(notifications.UNNotificationSound.defaultSound())
        request = notifications.UNNotificationRequest.requestWithIdentifier_content_trigger_(order.id, content, None)

        def added(error: Any) -> None:
            self._tell(Report(order.id, "failed", _text_of(error)) if error else Report(order.id, "shown"))

        # Setting the categories takes a moment, and reading them back waits for it.
        self._centre.getNotificationCategoriesWithCompletionHandler_(
            lambda _: self._centre.addNotificationRequest_withCompletionHandler_(request, added)
        )

    def _category_for(self, order: Order) -> str:
        """Register a category for the order's buttons and return its name. Each set of buttons needs one."""
        name, guarded = repr(order.buttons), notifications.UNNotificationActionOptionAuthenticationRequired
        make = notifications.UNNotificationAction.actionWithIdentifier_title_options_
        actions = [
            make(str(number), label, guarded * approves) for number, (label, approves) in enumerate(order.buttons)
        ]
        category = notifications.UNNotificationCategory.categoryWithIdentifier_actions_intentIdentifiers_options_(
            name, actions, [], 0
        )
        with self._lock:
            self._categories.pop(name, None)
            self._categories = dict([*self._categories.items(), (name, category)][-_CATEGORIES_KEPT:])
            self._centre.setNotificationCategories_(Foundation.NSSet.setWithArray_(list(self._categories.values())))
        return name


def _text_of(error: Any) -> str:
    return str(error.localizedDescription()) if error else "not allowed"


def _print(report: Report) -> None:
    os.write(sys.stdout.fileno(), msgspec.json.encode(report) + b"\n")  # in one piece, whichever thread it is


def serve() -> None:
    """Run the helper process: orders come on standard input, and reports go to standard output."""
    application = AppKit.NSApplication.sharedApplication()
    application.setActivationPolicy_(AppKit.NSApplicationActivationPolicyAccessory)
    centre = Centre(_print)

    def take_orders() -> None:
        try:
            for line in sys.stdin.buffer:
                centre(msgspec.json.decode(line, type=Order))
        finally:
            os._exit(0)  # the main thread never leaves AppKit's loop

    start_thread("orders", take_orders)
    application.run()
