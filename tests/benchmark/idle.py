"""CPU and memory while nothing happens, beside a script that polls and a supervisor that sees nothing."""

import sys
import time

import psutil

from opencode_tray.core.teams.records import Record
from tests.benchmark import teams
from tests.benchmark.measuring import cpu_seconds, megabytes, tray_in_a_panel, wakeups
from tests.support.model import Model
from tests.support.opencode import OpenCode

SECONDS = 120  # so that it holds one of the sweeps in which everything is read anew
SETTLING_SECONDS = 30  # a new instance is looked at more often for this long
_POLLING = """
import httpx, psutil, sys, time
client = httpx.Client(trust_env=False)
while True:
    [p for p in psutil.process_iter(["name", "cmdline"]) if "opencode" in p.info["name"]]
    client.get(sys.argv[1]).raise_for_status()
    time.sleep(1 - time.time() % 1)
"""
_SLEEPING = "import time\nwhile True: time.sleep(1)"
_SUPERVISED = """
[supervisord]
nodaemon = true
[program:idle]
command = sleep 3600
"""


def supervisord(home):
    (home.path / "supervisord.conf").write_text(_SUPERVISED)
    return home.start([sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"], cwd=home.path)


class _Scene:
    def __init__(self, home):
        self.home, self.opencode = home, OpenCode(home, Model(), 1)
        server = self.opencode.serve(password="")
        desktop, self.tray = tray_in_a_panel(home)
        self.tray.instance(sight="stream")
        self.tray.event("SessionFinished", session=server.prompt("Hello"))
        desktop.notification("finished")
        self.polling = home.start([sys.executable, "-c", _POLLING, f"http://127.0.0.1:{server.port}/global/health"])
        self.sleeper = home.start([sys.executable, "-c", _SLEEPING])
        self.peer = supervisord(home)

    def measure(self, processes):
        for _ in range(processes - len(psutil.pids())):
            self.home.start(["sleep", "3600"])
        time.sleep(SETTLING_SECONDS)
        assert self.peer.poll() is None, self.peer.output.read_text()
        pids = tray, polling, peer, sleeper = self.tray.process.pid, self.polling.pid, self.peer.pid, self.sleeper.pid
        before, woken = [cpu_seconds(pid) for pid in pids], wakeups(tray)
        time.sleep(SECONDS)
        share = {pid: 100 * (cpu_seconds(pid) - then) / SECONDS for pid, then in zip(pids, before, strict=True)}
        return (
            f"{len(psutil.pids())} processes: {share[tray]:.3f}% and {megabytes(tray):.1f} MB, "
            f"{(wakeups(tray) - woken) / SECONDS:.1f} wake-ups a second; "
            f"polling {share[polling]:.2f}% and {megabytes(polling):.1f} MB, so 1/{share[polling] / share[tray]:.0f}; "
            f"supervisord {share[peer]:.3f}% and {psutil.Process(peer).memory_info().rss / 2**20:.1f} MB, "
            f"so {share[tray] / share[peer]:.2f} times; "
            f"only waking once a second {share[sleeper]:.3f}%"
        )


def beside_a_server(home):
    scene = _Scene(home)
    yield scene.measure(300)
    yield scene.measure(3000)


def beside_terminals_and_teams(home):
    """Each team has two sleeping teammates, 50 messages and 10 tasks."""
    for team in (f"team{number}" for number in range(20)):
        teams.fill(home, team, 50, 10)
        for name in ("alice", "bob"):
            Record(team, name, "tmux", str(home.project()), name, "opencode", phase="sleeping").saved()
    scene = _Scene(home)
    for number in range(5):
        scene.tray.instance(pid=scene.opencode.terminal(f"project{number}", session=f"work{number}"), sight="log")
    assert len(scene.tray.status()["teammates"]) == 40
    yield scene.measure(300)
