"""The sleep timers of the real xfce4-power-manager and swayidle, on a private bus whose logind is a stand-in."""

import contextlib
import os
import subprocess

import pytest

from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.system import away
from opencode_tray.core.system.host import host
from opencode_tray.core.system.terminals.presence import Presence
from tests.core.system.test_sleep_inhibitors import doctor
from tests.support.desktops import bus, power
from tests.support.desktops.xfce import Xfce
from tests.support.needs import need
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.only_on("linux"), pytest.mark.desktop]
WEAK, STRONG = ("sleep", "block-weak"), ("sleep", "block")
# Xvfb has no DPMS, and on such a screen the power manager 4.18 crashes when any program's Inhibit ends.
WITH_DPMS = "int DPMSCapable(void *display) { return 1; }"


class SuspendingLogind(power.Logind):
    """It notes each call of Suspend, and does nothing."""

    def __init__(self, home):
        from jeepney import HeaderFields

        super().__init__(home)
        self.suspends, receive = [], self._connection.receive

        def noting():
            if (message := receive()).header.fields.get(HeaderFields.member) == "Suspend":
                self.suspends.append(message)
            return message

        self._connection.receive = noting


class XfcePower:
    """The real power manager. It sees a logind, but neither this machine's bus nor any program that suspends."""

    def __init__(self, home):
        program, sandbox = need("xfce4-power-manager"), need("bwrap", "bubblewrap")
        self.desktop, self.locked = Xfce(home).start(panel=False), home.path / "locked"
        locker = self.desktop.write("locker/xflock4", f"#!/bin/sh\n: > {self.locked}\n")
        locker.chmod(0o755)
        os.environ["PATH"] = f"{locker.parent}:{os.environ['PATH']}"
        self.logind = SuspendingLogind(home)
        apart = [sandbox, "--dev-bind", "/", "/", "--tmpfs", "/run", "--dir", "/run/systemd/seats", "--die-with-parent"]
        build = [need("gcc"), "-shared", "-nostdlib", "-xc", "-", "-o", library := home.path / "dpms.so"]
        subprocess.run(build, input=WITH_DPMS, text=True, check=True)
        variables = {"PATH": str(locker.parent), "LD_PRELOAD": str(library)}
        self.process = self.desktop.run_part("power", [*apart, program], env=variables)
        wait_for(self._answers, self.process.output.read_text)

    def _answers(self):
        from jeepney import DBusErrorResponse

        with contextlib.suppress(DBusErrorResponse):
            self.is_inhibited()
            return bus.call(power.SHARED_NAME, "/org/freedesktop/PowerManagement", power.SHARED_NAME, "GetOnBattery")

    def set(self, key, value):
        setting = "xfce4-power-manager", f"/xfce4-power-manager/{key}", ("b" if type(value) is bool else "u", value)
        bus.call("org.xfce.Xfconf", "/org/xfce/Xfconf", "org.xfce.Xfconf", "SetProperty", "ssv", setting)

    def is_inhibited(self):
        assert self.process.poll() is None, self.process.output.read_text()[-3000:]
        return bus.call(power.SHARED_NAME, *power.PowerManager.method[:2], "HasInhibit")[0]


@pytest.fixture
def inhibitor():
    """Call it once the desktop runs."""
    made = []
    yield lambda: made.append(host.sleep_inhibitor()) or made[-1]
    for each in made:
        each.release()


@pytest.mark.long
def test_xfces_timer_runs_out_with_no_suspend_and_the_screen_locks(home, inhibitor):
    xfce, holder = XfcePower(home), inhibitor()
    xfce.set("inactivity-on-ac", 1)
    xfce.desktop.xdotool("mousemove", 5, 5)
    holder.hold()
    assert not xfce.is_inhibited()
    wait_for(lambda: holder.hold() and (xfce.locked.exists() or xfce.logind.suspends), timeout=150, interval=3)
    assert not xfce.logind.suspends and not xfce.is_inhibited()
    holder.release()
    xfce.desktop.xdotool("mousemove", 9, 9)
    wait_for(lambda: xfce.logind.suspends, "the timer to work again", timeout=150)


def test_xfce_is_inhibited_only_around_a_timer_that_is_set(home, inhibitor, monkeypatch):
    xfce, idle = XfcePower(home), []
    monkeypatch.setattr(away.Desk, "presence", lambda _: Presence(idle.pop()))

    def holding_at(*seconds, holder=None):
        idle[:], holder = seconds, holder or inhibitor()
        holder.hold()
        assert not idle
        return holder

    holding_at()  # with no timer, nobody asks for the idle time
    xfce.set("inactivity-on-battery", 20)
    holding_at()
    xfce.set("inactivity-on-ac", 14 if "Manager 4.18" in subprocess.getoutput("xfce4-power-manager -V") else 0)
    holding_at()  # which is how it writes "never"
    xfce.set("inactivity-on-ac", 20)
    holding_at(holder=holding_at(600))  # nor again, until the timer can be near
    holding_at(5000)
    assert not xfce.is_inhibited()
    holder = holding_at(1180)
    assert xfce.is_inhibited()
    holding_at(0, holder=holder)  # the user is back
    wait_for(lambda: not xfce.is_inhibited())
    video = holding_at(1180)
    holding_at(1215, holder=holding_at(1180))
    assert xfce.is_inhibited() and not xfce.locked.exists()
    holding_at(1215, holder=video)
    wait_for(lambda: xfce.locked.exists() and not xfce.is_inhibited())
    with pytest.raises(TrayError, match="Xfce's own timer may suspend"):
        holding_at(None)


def swayidle(home, *arguments):
    """It finds no `systemctl`, and no timer here is short enough to run."""
    process = home.start([need("swayidle"), "-d", *arguments], {"PATH": str(home.path / "nothing")})
    wait_for(lambda: "Register with timeout" in process.output.read_text(), process.output.read_text)
    return process


@pytest.mark.on("sway")
def test_swayidles_suspend_is_blocked_while_the_user_is_away_or_else_that_is_said(home, any_desktop, inhibitor):
    desktop, logind, holder = any_desktop, power.Logind(home), inhibitor()

    def holds():
        return [each for each in logind.holds() if each[1] != "delay"]

    def with_timer(*arguments):
        process = swayidle(home, *arguments)
        try:
            return holder.hold() and STRONG in holds()
        except TrayError as error:
            return str(error)
        finally:
            process.kill()
            process.wait()
            holder.release()

    asks_us = "opencode-tray status --json | grep -q '\"keeps_awake\": true' || systemctl suspend"
    for harmless in ("swaylock -f", "notify-send 'suspend soon'", asks_us):
        assert with_timer("timeout", "9000", harmless, "before-sleep", "systemctl hibernate") is False
    assert "swayidle's own timer may suspend" in with_timer("timeout", "9000", "systemctl suspend -i")
    settings = desktop.write("idle.conf", "# timeout 9000 zzz\ntimeout 9000 'swaylock -f; systemctl suspend'\n")
    assert with_timer("-wC", settings) is True

    desktop.write(".config/swayidle/config", settings.read_text())
    swayidle(home)
    assert holder.hold() and holds() == [WEAK, STRONG]
    wait_for(lambda: desktop.xdotool("key", "shift") or (holder.hold() and holds() == [WEAK]), holds)
    logind.stop()
    power.Logind(home, version=252)
    assert "note Keep awake:     swayidle's own timer may suspend" in doctor()
