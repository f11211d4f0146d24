"""When the steps of a busy instance are read."""

import math

from opencode_tray.core.watch import unread_steps


def test_a_lone_step_is_read_soon_and_the_next_ones_together(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(unread_steps, "time", type("Clock", (), {"time": lambda: now[0]}))
    steps = unread_steps.UnreadSteps()
    assert steps.add("a") and not steps.add("b") and steps.due == 101 and not steps.are_due()
    now[0] = 101
    assert steps.are_due() and steps.take() == {"a", "b"} and steps.due == math.inf and not steps.are_due()
    assert steps.add("a") and steps.due == 105
    now[0] = 50
    assert steps.are_due()
