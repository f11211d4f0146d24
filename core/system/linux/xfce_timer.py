"""Holding off the sleep timer of Xfce's power manager, whose suspend logind lets through as the user's own.

Xfce's Inhibit also keeps the screen lit and unlocked. But the timer runs out only once each time the user leaves, so
the Inhibit is needed only around that moment.
"""

import contextlib
import os
import shutil
import time
from typing import Any

from jeepney import DBusErrorResponse
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from ...base import paths
from ..host import host
from ..interface import AWAKE_REASON
from ..sleep_timer import LEAD_SECONDS, MaySuspend
from ..terminals.session_bus import SECONDS, address_in, call, is_owned, message

_XFCE, _CHANNEL = "org.xfce.PowerManager", "xfce4-power-manager"
_POWER, _POWER_PATH = "org.freedesktop.PowerManagement", "/org/freedesktop/PowerManagement"
_SLACK_SECONDS = 5  # for Xfce to hear that the timer has run out
_REMEDY = "Turn it off in the Power Manager's settings, under System."


class XfceTimer:
    def __init__(self) -> None:
        self._inhibiting: Any = None  # the connection that holds the Inhibit
        self._will_lock = False
        self._last_read: tuple[float, float] | None = None  # when, on the monotonic clock, and the idle time then

    def hold_off(self, bus: Any) -> None:
        """Take or release the Inhibit, as the moment calls for. Raises MaySuspend, or the session bus's errors."""
        settings = _settings(bus)
        if not (timer := _timer_seconds(bus, settings)):
            self.release()
        elif self._may_be_near(timer):
            if (idle := _idle_seconds()) is None:
                self.release()
                raise MaySuspend("Xfce", _REMEDY)
            self._last_read = time.monotonic(), idle
            if not timer - LEAD_SECONDS <= idle <= timer + _SLACK_SECONDS:
                self._let_go(has_run_out=idle > timer)
            elif not self._inhibiting:
                self._inhibit(bus, settings)

    def release(self) -> None:
        self._last_read = None
        self._let_go(has_run_out=False)

    def _may_be_near(self, timer: float) -> bool:
        """Reading the idle time starts a helper, so it is read only once the timer can be about to run out."""
        if self._inhibiting or not self._last_read:
            return True
        read_at, idle = self._last_read
        counted = idle if idle <= timer + _SLACK_SECONDS else 0  # it starts anew only after input
        return counted + time.monotonic() - read_at >= timer - LEAD_SECONDS

    def _inhibit(self, bus: Any, settings: dict[str, Any]) -> None:
        path, interface = f"{_POWER_PATH}/Inhibit", f"{_POWER}.Inhibit"
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(open_dbus_connection(address_in(os.environ)))
            is_watching = settings.get("presentation-mode") or call(bus, _XFCE, path, f"{interface}.HasInhibit")
            call(connection, _XFCE, path, f"{interface}.Inhibit", "ss", paths.DISPLAY_NAME, AWAKE_REASON)
            on_failure.pop_all()
        self._inhibiting = connection
        self._will_lock = settings.get("lock-screen-suspend-hibernate", True) and not is_watching

    def _let_go(self, has_run_out: bool) -> None:
        if not self._inhibiting:
            return
        self._inhibiting.close()
        self._inhibiting = None
        # Xfce would have locked the screen as it suspended, which may be the only lock that the user has set.
        if has_run_out and self._will_lock and (locker := shutil.which("xflock4")):
            host.start([locker], None, host.users_environment(), orphan=True)


def _settings(bus: Any) -> dict[str, Any]:
    """Those that the user has changed, if the power manager runs."""
    with contextlib.suppress(DBusErrorResponse):  # it has none
        if is_owned(bus, _XFCE):
            method = "org.xfce.Xfconf", "/org/xfce/Xfconf", "org.xfce.Xfconf.GetAllProperties"
            found = call(bus, *method, "ss", _CHANNEL, f"/{_CHANNEL}")
            return {key.removeprefix(f"/{_CHANNEL}/"): value for key, (_type, value) in found.items()}
    return {}


def _timer_seconds(bus: Any, settings: dict[str, Any]) -> int:
    """After how long with no input it suspends, on the present source of power. 0 is never."""
    if not settings:
        return 0
    is_on_battery = call(bus, _XFCE, _POWER_PATH, f"{_POWER}.GetOnBattery")
    minutes = int(settings.get("inactivity-on-battery" if is_on_battery else "inactivity-on-ac", 0))
    return 0 if minutes == 14 and _takes_14_for_never(bus) else 60 * minutes


def _takes_14_for_never(bus: Any) -> bool:
    question = message(_XFCE, "/org/xfce/PowerManager", "org.xfce.Power.Manager.GetInfo")
    _name, version, _vendor = unwrap_msg(bus.send_and_get_reply(question, timeout=SECONDS))
    return str(version) < "4.19.3"


def _idle_seconds() -> float | None:
    from ..away import Desk  # late: most users of Xfce have no timer

    # Wayland does not tell how long the user had been away when we began to listen.
    return None if os.environ.get("WAYLAND_DISPLAY") else Desk().presence().seconds_since_input
