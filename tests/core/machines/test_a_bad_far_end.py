"""A scripted relay against the running tray."""

import json
import os
import sys
import threading

import psutil
import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.machines import limits
from opencode_tray.core.service import client, commands
from opencode_tray.core.service.storage import history
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import Snapshot, events
from opencode_tray.core.watch.engine import Engine
from opencode_tray.tray.notices import notifier, rations
from tests.support import scripted_relay as scripts
from tests.support.far import add_machine, link_to
from tests.support.scripted_relay import relay
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")
# The tray, noting each file that Python opens or lists, each program that it starts, and each signal that it sends.
AUDITED = """
import runpy, sys
noted = open(sys.argv.pop(1), "w", buffering=1, errors="replace")
kinds = ("open", "os.listdir", "os.scandir", "os.kill", "subprocess.Popen", "sqlite3.connect")
sys.addaudithook(lambda kind, details: kind in kinds and print(kind, details[:3], file=noted))
runpy.run_module("opencode_tray.tray", run_name="__main__")
"""


@pytest.mark.slow
def test_floods_leave_the_tray_working_and_small_and_its_history_whole(home, standins, tray):
    first, second, running = standins.mortal("api"), standins.mortal("web"), tray()
    running.instance(pid=first.pid)
    first.kill()
    running.event("OpenCodeKilled", pid=first.pid)
    process = psutil.Process(running.process.pid)
    before = process.memory_info().rss
    refused = {"huge_line": "over 16 MiB", "many_small_values": "too large", "endless_rows": "over 2000 sessions"}
    for name in (*refused, "endless_events", "events_and_a_break", "endless_problems"):
        add_machine(name, command=relay(getattr(scripts, name)))
    add_machine("newer", command=relay(scripts.nothing, release="99.0.0 7"))
    for name, why in {**refused, "newer": "another version"}.items():
        assert why in link_to(running, name, "lost")["text"]
    running.until(lambda: len(running.events("MachineBack", machine="events_and_a_break")) >= 1)
    second.kill()
    running.event("OpenCodeKilled", pid=second.pid)
    assert running.has_one("OpenCodeKilled", pid=first.pid)
    for name in ("endless_events", "events_and_a_break"):
        assert 0 < len(running.events("OpenCodeCrashed", machine=name)) * 16_000 < 2 * limits.EVENT_BURST
    problems = [problem for each in next(client.snapshots()).problems.values() for problem in each]
    assert len(problems) == 5 and all(
        each.text.startswith("endless_problems: ") and not each.remedy for each in problems
    )
    assert process.memory_info().rss - before < 60 * 2**20


def test_a_machine_that_claims_our_processes_and_folders_has_nothing_done_here(home, standins, tray):
    home.configure(recovery={"auto_restart": True}, power={"keep_awake": True})
    ours, bystander = standins.mortal("api"), home.start(["sleep", "600"], {"OPENCODE_TRAY_SCOPE": "none"})
    running = tray(command=[sys.executable, "-P", "-c", AUDITED, audit := home.path / "audit"])
    running.instance(pid=ours.pid)
    (key,), folder = next(client.snapshots()).instances, home.project("claimed")
    add_machine("box", command=relay(scripts.impostor, key, bystander.pid, folder))
    running.event("OpenCodeKilled", machine="box", pid=None, far_pid=bystander.pid)
    state = next(client.snapshots())
    assert {*state.instances} == {key, f"box:{key}", "box:?", f"box:other:{key}"} and not state.keeps_awake
    assert [each["pid"] for each in running.status()["instances"]] == [ours.pid, None, None, None]
    assert "Fix ]0;it with " in (said := json.dumps([running.status(), running.events()])) and "Zq7x" not in said

    for command in (commands.Stop(f"box:{key}"), commands.Restart(f"box:{key}0"), commands.CleanUp()):
        with pytest.raises(TrayError, match="box sent a reply that this version cannot take"):
            client.send(command)
    with pytest.raises(TrayError):
        client.send(commands.Stop(bystander.pid))
    running.quit()
    assert ours.poll() is None and bystander.poll() is None
    noted = [line for line in audit.read_text().splitlines() if "scripted_relay" not in line]
    assert any("history.jsonl" in line for line in noted)
    assert not [line for line in noted if "claimed" in line or "keep_awake" in line or f"kill ({bystander.pid}" in line]
    kept = (each for each in paths.state_dir().rglob("*") if each.is_file() and each != history.path("box"))
    assert not [each for each in kept if b"claimed" in each.read_bytes()]


def test_a_machine_has_a_ration_of_notices_and_the_rest_are_told_together(monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 0)
    monkeypatch.setattr(rations, "SECONDS_APART", 1)
    engine, shown, is_ready = Engine(Snapshot(scanned=True)), [], threading.Event()

    def route(notice, _on_gone):
        is_ready.wait()
        shown.append(notice.title)

    engine.subscribe(notifier.Notifier(engine, None, lambda: route), everywhere=True)
    engine.start()
    engine.post(observations.MachinesSet(("loud", "calm")))
    for name, count in (("loud", 100), ("calm", 1)):
        exposed = events.ServerExposed(**events.about(None, 1e9) | {"pid": os.getpid(), "kind": "serve"}, machine=name)
        engine.post(observations.MachineRead(name, Snapshot(), (exposed,) * count))
    is_ready.set()
    wait_for(lambda: "70 more OpenCode events" in shown, lambda: shown, 20)
    assert len(shown) == rations.AT_ONCE + 2 and "calm" in shown[-2]
    engine.stop()
