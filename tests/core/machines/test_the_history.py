"""Each machine has its own room in the history, which also says how far that machine has been heard."""

import json
import threading

import pytest

from opencode_tray.core.base import logs, paths
from opencode_tray.core.base.settings import Hook
from opencode_tray.core.service.storage import far_history, history, hook, recorder
from opencode_tray.core.service.storage.state_store import StateStore
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import Snapshot, events
from opencode_tray.core.watch.engine import Engine
from tests.support.far import add_machine, link_to
from tests.support.standins import StandIns
from tests.support.waiting import wait_for


def started(number, machine=None, **more):
    about = events.about(None, 1.7e9 + number) | {"pid": number, "kind": "serve", **more}
    return events.OpenCodeStarted(**about, machine=machine)


def pids(machine):
    return [each.pid for each in history.read() if each.machine == machine]


@pytest.mark.parametrize("write", [history.append, lambda *events: history.put_aside(events)], ids=["kept", "aside"])
def test_a_flood_pushes_out_only_its_own_machines_events(write):
    write(started(1), started(2, "calm"))
    for number in range(3, 63):
        write(started(number, "loud", title="x" * 50_000))
    assert (pids(None), pids("calm"), pids("loud")[-1]) == ([1], [2], 62) and 3 not in pids("loud")


def test_all_machines_read_as_one_history_with_what_an_earlier_tray_kept_in_one_file(home):
    history.append(started(1))
    with history.path().open("ab") as file:
        file.write(history.encode_event(started(2, "box")) + b"\n")
    history.path().replace(logs.older(history.path()))
    history.append(started(3, "box"), started(5), started(4), started(6, "nul"))
    followed, printed = history.follow(), home.cli("events", "--json")
    shown = [each["pid"] or each["far_pid"] for each in map(json.loads, printed.stdout.splitlines())]
    assert shown == [next(followed).pid for _ in range(6)] == [1, 2, 3, 5, 4, 6] and not printed.stderr
    history.append(started(7, "new"))
    assert next(followed).pid == 7


def test_a_flood_that_waits_for_a_full_disk_pushes_out_no_other_event_and_keeps_its_cursor(monkeypatch):
    def refuse(*_arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(far_history, "_UNWRITTEN_BATCHES", 3)
    monkeypatch.setattr(recorder, "_UNWRITTEN_EVENTS", 3)
    monkeypatch.setattr(history, "append_line", refuse)
    engine = Engine(Snapshot())
    engine.subscribe(recording := recorder.Recorder(engine, StateStore(engine)), everywhere=True)
    engine.start()
    engine.post(observations.MachinesSet(("loud",)))
    engine.post(observations.Reported(started(1)))
    for number in range(2, 12):
        engine.post(observations.MachineRead("loud", Snapshot(), (started(number, "loud"),), f"after {number}"))
        engine.settled()
    recording.finish()
    engine.stop()
    assert pids(None) == [1] and pids("loud")[0] is None and pids("loud")[-2:] == [10, 11]
    assert history.cursors() == {"loud": "after 11"} and history.read_with_damage_count()[1] == 0


def test_a_flood_that_waits_for_the_hook_pushes_out_no_other_event(monkeypatch):
    heard, gate, gaps = [], threading.Event(), []
    monkeypatch.setattr(hook, "_CAPACITY", 3)
    monkeypatch.setattr(hook, "_run_hook", lambda _hook, event, _cancelled: (heard.append(event.pid), gate.wait()))
    hooks = hook.Hooks(lambda *_: None, gaps.append)
    for number, machine in enumerate([None, None, *["loud"] * 6]):
        hooks.submit(Hook(), started(number, machine))
        wait_for(lambda: heard)
    gate.set()
    hooks.finish()
    assert heard == [0, 1, 6, 7]


@pytest.mark.slow
@pytest.mark.only_on("linux")
def test_a_killed_tray_neither_repeats_nor_loses_a_far_event_whichever_file_it_had_yet_to_write(far, tray):
    add_machine("devbox", command=far.prefix())
    link_to(running := tray(), "devbox", "up")
    memory, standins, told = paths.state_dir() / "memory.json", StandIns(far), []

    def cursor():
        return memory.exists() and json.loads(memory.read_bytes())["machine_cursors"]

    def start_one():
        before = wait_for(cursor)
        told.append(standins.mortal(f"web{len(told)}").pid)
        running.event("OpenCodeStarted", far_pid=told[-1])
        wait_for(lambda: cursor() != before)

    for unwritten in ("memory.json", "history*"):
        start_one()
        earlier = {each: each.read_bytes() for each in paths.state_dir().glob(unwritten)}
        start_one()
        running.process.kill()
        running.process.wait()
        for file, content in earlier.items():
            file.write_bytes(content)
        link_to(running := tray(), "devbox", "up")
    start_one()
    assert [each["far_pid"] for each in running.events("OpenCodeStarted")] == told
