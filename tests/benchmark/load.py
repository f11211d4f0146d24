"""CPU and memory, idle and under load."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from tests.benchmark.measuring import cpu_seconds, megabytes, tray_in_a_panel, wakeups
from tests.support.model import Model
from tests.support.opencode import OpenCode
from tests.support.standins import StandIns
from tests.support.waiting import wait_for

IDLE_SECONDS, LOAD_SECONDS = 60, 20
_BASELINE = """
import httpx, psutil, sys, time
client = httpx.Client(trust_env=False)
while True:
    [p for p in psutil.process_iter(["name", "cmdline"]) if "opencode" in p.info["name"]]
    client.get(sys.argv[1]).raise_for_status()
    time.sleep(1 - time.time() % 1)
"""


def idle(home):
    server = OpenCode(home, Model(), 1).serve(password="")
    desktop, tray = tray_in_a_panel(home)
    tray.instance(sight="stream")
    tray.event("SessionFinished", session=server.prompt("Hello"))
    desktop.notification("finished")
    baseline = home.start([sys.executable, "-c", _BASELINE, f"http://127.0.0.1:{server.port}/global/health"])
    pids = (tray.process.pid, baseline.pid)
    for count in (300, 3000):
        for _ in range(count - len(psutil.pids())):
            home.start(["sleep", "3600"])
        time.sleep(10)
        before, woken = [cpu_seconds(pid) for pid in pids], wakeups(pids[0])
        time.sleep(IDLE_SECONDS)
        ours, theirs = (100 * (cpu_seconds(pid) - then) / IDLE_SECONDS for pid, then in zip(pids, before, strict=True))
        yield (
            f"{len(psutil.pids())} processes: CPU {ours:.3f}% against {theirs:.2f}%, 1/{theirs / ours:.0f}; "
            f"{(wakeups(pids[0]) - woken) / IDLE_SECONDS:.1f} wake-ups a second; "
            f"{megabytes(pids[0]):.1f} MB against {megabytes(pids[1]):.1f} MB"
        )


def load(home):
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
        return sum(event["time"] >= since for event in tray.events("SessionFinished"))

    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 1))
    time.sleep(1)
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
