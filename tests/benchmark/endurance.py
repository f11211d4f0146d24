"""6,000 starts and exits, with turns, requests and the window between: nothing of ours may grow without bound."""

import contextlib
import time

import psutil

from opencode_tray.core.base import paths
from opencode_tray.core.service import client, commands
from tests.benchmark.measuring import megabytes, tray_in_a_panel
from tests.support.desktops import bus
from tests.support.fake_server import FakeServer
from tests.support.standins import ENDINGS, StandIns, end

CYCLES, AT_ONCE, WINDOW_EVERY, REPORT_EVERY = 6000, 10, 50, 1000
TURNS_A_CYCLE = 5


def run(home):
    standins, server = StandIns(home), FakeServer()
    desktop, tray = tray_in_a_panel(home, poll_interval_ms=100, urls=[server.url])
    tray.instance(sight="stream")
    process, right = psutil.Process(tray.process.pid), 0
    for done in range(AT_ONCE, CYCLES + 1, AT_ONCE):
        right += _start_and_end(home, standins, tray)
        _work(server, tray, done)
        if done % WINDOW_EVERY == 0:
            _open_and_close_the_window(home, desktop, tray)
        if done % REPORT_EVERY == 0:
            time.sleep(5)
            files = [each.stat().st_size for each in paths.state_dir().rglob("*") if each.is_file()]
            yield (
                f"{right} of {done} right; {megabytes(process.pid):.1f} MB, {process.num_threads()} threads, "
                f"{process.num_fds()} descriptors, {len(files)} files of {sum(files) / 2**20:.1f} MB"
            )


def _start_and_end(home, standins, tray):
    """How many were classified rightly."""

    def their_exits():
        found = [event for event in tray.events()[-3 * AT_ONCE :] if "reason" in event and event["pid"] in expected]
        return len({event["pid"] for event in found}) == AT_ONCE and found

    children = {child.pid: child for child in (standins.mortal(f"project{n}") for n in range(AT_ONCE))}
    tray.until(lambda: {each["pid"] for each in tray.status()["instances"]} == {*children, None})
    expected = {pid: ENDINGS[number % len(ENDINGS)] for number, pid in enumerate(children)}
    for pid, (signal_name, _) in expected.items():
        end(pid, signal_name)
        children[pid].wait()
        (home.path / "ready" / str(pid)).unlink()
    return sum(expected[event["pid"]][1].items() <= event.items() for event in tray.until(their_exits))


def _work(server, tray, done):
    """Each turn is of a new session, and one asks for a permission, which the tray answers."""
    server.ask(f"ses_{done}", f"per_{done}", "git push")
    client.send(commands.Decide(tray.request()["id"], "once"))
    server.emit("permission.replied", sessionID=f"ses_{done}", requestID=f"per_{done}", reply="once")
    server.turn(f"ses_{done}", False)
    for number in range(1, AT_ONCE * TURNS_A_CYCLE):
        server.finish(last := f"ses_{done}_{number}")
    tray.session("idle", id=last)
    server.requests.clear()


def _open_and_close_the_window(home, desktop, tray):
    def windows():
        with contextlib.suppress(psutil.Error):  # one has just ended
            return home.processes(lambda each: "_window" in each.cmdline())

    number = desktop.row("Open window")[2]
    bus.call(desktop.owner(), "/Menu", "com.canonical.dbusmenu", "Event", "isvu", (number, "clicked", ("i", 0), 0))
    (window,) = tray.until(windows)
    tray.until(lambda: len(window.net_connections("unix")) > 2 and (paths.state_dir() / "window-control.json").exists())
    time.sleep(1)
    window.terminate()
    tray.until(lambda: windows() == [])
