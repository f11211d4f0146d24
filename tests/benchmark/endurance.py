"""2,000 starts and exits: all classified rightly, with flat memory, threads and descriptors."""

import time

import psutil

from tests.benchmark.measuring import megabytes, tray_in_a_panel
from tests.support.standins import ENDINGS, StandIns, end

CYCLES, AT_ONCE, REPORT_EVERY = 2000, 10, 500


def run(home):
    standins, (_, tray) = StandIns(home), tray_in_a_panel(home, poll_interval_ms=100)
    process, right = psutil.Process(tray.process.pid), 0
    for done in range(AT_ONCE, CYCLES + 1, AT_ONCE):
        children = {child.pid: child for child in (standins.mortal(f"project{n}") for n in range(AT_ONCE))}
        tray.until(lambda children=children: {each["pid"] for each in tray.status()["instances"]} == children.keys())
        expected = {pid: ENDINGS[number % len(ENDINGS)] for number, pid in enumerate(children)}
        for pid, (signal_name, _) in expected.items():
            end(pid, signal_name)
            children[pid].wait()
            (home.path / "ready" / str(pid)).unlink()

        def latest_exits(expected=expected):
            found = [event for event in tray.events()[-AT_ONCE:] if "reason" in event and event["pid"] in expected]
            return len({event["pid"] for event in found}) == AT_ONCE and found

        right += sum(expected[event["pid"]][1].items() <= event.items() for event in tray.until(latest_exits))
        if done % REPORT_EVERY == 0:
            time.sleep(3)
            held = f"{process.num_threads()} threads, {process.num_fds()} descriptors"
            yield f"{right} of {done} right; {megabytes(process.pid):.1f} MB, {held}"
