import threading
from unittest.mock import Mock

from opencode_tray.core.base.problems import Guard
from opencode_tray.core.base.threads import start_loop


def test_a_loop_outlives_its_fault_and_says_so_while_it_lasts():
    reports, done = [], threading.Event()
    one_round = Mock(side_effect=[RuntimeError("a bug"), RuntimeError("a bug"), None])

    def report(source, *problems):
        reports.append(problems)
        if not problems:
            done.set()

    start_loop("test", Guard("Counting", report), one_round, done)
    assert done.wait(30)
    (problem,), cleared = reports
    assert "Counting failed" in problem.text and problem.blinding and cleared == ()
