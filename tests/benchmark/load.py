"""CPU and memory under a flood of events."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from opencode_tray.core.base import paths
from tests.benchmark.measuring import cpu_seconds, megabytes, tray_in_a_panel
from tests.support.standins import StandIns
from tests.support.waiting import wait_for

LOAD_SECONDS = 20


def run(home):
    """Each stand-in has ten sessions and sends forty pieces of output a second."""
    standins, servers = StandIns(home), []
    desktop, tray = tray_in_a_panel(home)
    for count in (5, 50):
        servers += [standins.server(f"project{number}") for number in range(len(servers), count)]
        for server in servers:
            tray.instance(pid=server.pid, sight="stream")
        for _ in range(2):  # twice, to show that memory has stopped growing
            yield f"{count} instances: {_flood(desktop, tray, servers)}"


def _flood(desktop, tray, servers):
    def flood(server):
        order = {"sessions": 10, "rate": 40, "seconds": LOAD_SECONDS}
        return client.post(f"http://127.0.0.1:{server.port}/flood", json=order).json()

    def finished():
        return len(tray.events("SessionFinished"))

    for file in paths.state_dir().glob("history.jsonl*"):  # it holds one flood's turns, but not two
        file.unlink()
    pid, menus = tray.process.pid, []
    with httpx.Client(trust_env=False, timeout=600) as client, ThreadPoolExecutor(len(servers)) as pool:
        used, began = cpu_seconds(pid), time.monotonic()
        floods = [pool.submit(flood, server) for server in servers]
        while not all(each.done() for each in floods):
            asked = time.monotonic()
            rows = len(desktop.menu())
            menus.append(time.monotonic() - asked)
            time.sleep(4)
        share = 100 * (cpu_seconds(pid) - used) / (time.monotonic() - began)
    turns = sum(each.result() for each in floods)
    wait_for(lambda: finished() >= turns, lambda: f"{turns} finished turns, not {finished()}", interval=1)
    working = sum(session["state"] == "working" for session in tray.sessions())
    return (
        f"{working} sessions, {50 * len(servers)} events a second, {finished()} of {turns} finished turns seen; "
        f"CPU {share:.1f}%; {megabytes(pid):.1f} MB; a menu of {rows} rows in {statistics.median(menus) * 1000:.0f} ms"
    )
