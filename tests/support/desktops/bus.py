"""A private session bus, and a record of the notifications and opened menus that cross it."""

import contextlib
import os
import threading
import time
from dataclasses import dataclass

from tests.support.waiting import wait_for

WATCHER, NOTIFICATIONS = "org.kde.StatusNotifierWatcher", "org.freedesktop.Notifications"
BUS = "org.freedesktop.DBus"


@dataclass
class Notification:
    moment: float
    sender: str
    icon: str
    title: str
    body: str
    actions: dict  # label -> key
    hints: dict
    timeout: int
    number: int | None = None  # once the daemon has answered
    closed_because: int | None = None

    @property
    def buttons(self):
        return [label for label, key in self.actions.items() if key != "default"]

    @property
    def urgency(self):
        return self.hints.get("urgency", 1)


def call(name, path, interface, method, signature=None, arguments=()):
    from jeepney import DBusAddress, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    with open_dbus_connection() as bus:
        message = new_method_call(DBusAddress(path, name, interface), method, signature, arguments)
        return unwrap_msg(bus.send_and_get_reply(message, timeout=20))


def get(name, path, interface, key):
    return call(name, path, f"{BUS}.Properties", "Get", "ss", (interface, key))[0][1]


def is_owned(name):
    with contextlib.suppress(OSError):
        return call(BUS, "/", BUS, "NameHasOwner", "s", (name,))[0]


class SessionBus:
    """It may start only the services named, so a daemon that a test stops stays stopped."""

    def __init__(self, home, folder, services=()):
        self.home, self.folder, self.notifications = home, folder, []
        self.menus_opened = 0
        (folder / "services").mkdir(parents=True)
        for name in services:
            (folder / f"services/{name}.service").symlink_to(f"/usr/share/dbus-1/services/{name}.service")
        rules = (
            '<allow user="*"/><allow own="*"/><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/>'
        )
        (folder / "bus.conf").write_text(
            f"<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>"
            f'<servicedir>{folder}/services</servicedir><policy context="default">{rules}</policy></busconfig>'
        )
        # Also as the system bus, which GNOME cannot start without.
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={folder}/bus"

    def start(self):
        from jeepney import new_method_call
        from jeepney.bus_messages import Monitoring
        from jeepney.io.blocking import open_dbus_connection

        (self.folder / "bus").unlink(missing_ok=True)
        daemon = self.home.start(["dbus-daemon", "--nofork", f"--config-file={self.folder}/bus.conf"])
        wait_for(lambda: is_owned(BUS), "the bus")
        listener = open_dbus_connection()
        rules = [
            f"destination={NOTIFICATIONS}",
            "interface=com.canonical.dbusmenu,member=Event",
            *(f"type={kind},sender={NOTIFICATIONS}" for kind in ("signal", "method_return")),
        ]
        listener.send_and_get_reply(new_method_call(Monitoring(), "BecomeMonitor", "asu", (rules, 0)))
        threading.Thread(target=self._record, args=(listener,), daemon=True).start()
        return daemon

    def _record(self, listener):
        from jeepney import HeaderFields as Field

        unanswered = {}
        with listener, contextlib.suppress(OSError):
            while message := listener.receive():
                fields = message.header.fields
                member = fields.get(Field.member)
                if member == "Notify":
                    self.notifications.append(_notification(*message.body))
                    unanswered[fields[Field.sender], message.header.serial] = self.notifications[-1]
                elif member == "Event":
                    self.menus_opened += message.body[:2] == (0, "opened")
                elif member == "NotificationClosed":
                    for each in self.notifications:
                        if each.number == message.body[0] and not each.closed_because:
                            each.closed_because = message.body[1]
                elif sent := unanswered.pop((fields.get(Field.destination), fields.get(Field.reply_serial)), None):
                    sent.number = message.body[0]


def _notification(sender, _replaces, icon, title, body, actions, hints, timeout):
    keys, values = dict(zip(actions[1::2], actions[::2], strict=True)), {k: v for k, (_, v) in hints.items()}
    return Notification(time.monotonic(), sender, icon, title, body, keys, values, timeout)
