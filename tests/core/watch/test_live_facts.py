import itertools
import time

import pytest

from opencode_tray.core.base.settings import Sessions
from opencode_tray.core.opencode.hints import Hint
from opencode_tray.core.opencode.record.live import Live
from opencode_tray.core.opencode.record.session_state import states_of
from opencode_tray.core.opencode.record.shapes import Message, Record, SessionRow
from opencode_tray.core.state.model import SessionInfo
from opencode_tray.core.watch.live_facts import LiveFacts

ONE_ERROR = [
    ('Agent not found: "nope"', 100.0),
    ("UnknownError\n    at createUserMessage", 100.01),
    ("UnknownError", 100.0),
]


def error_after(errors):
    facts = LiveFacts()
    for text, moment in errors:
        facts.hear(Hint("errs", "ses_1", None, moment, text))
    return facts.live(Record("ses_1", SessionRow(SessionInfo())), 0, Live(), ()).error[0]


@pytest.mark.parametrize("errors", list(itertools.permutations(ONE_ERROR)))
def test_an_error_has_its_cause_whether_the_stream_or_the_log_tells_of_it_first(errors):
    assert error_after(errors) == 'Agent not found: "nope"'


def test_the_latest_error_counts_even_if_an_earlier_one_is_heard_after_it():
    assert error_after([("Second", 105.0), ("First", 100.0)]) == "Second"


def test_a_retry_lasts_through_an_attempt_until_the_model_says_something():
    def activity(**more):
        reply = Message("msg_2", "reply", 101, None, 101, **more)
        record = Record(
            "ses_1", SessionRow(SessionInfo(), has_marks=True), (Message("msg_1", "prompt", 100, 100, 100), reply)
        )
        return states_of(record, facts.live(record, time.time(), Live(), ()), Sessions(), 0).sessions[-1].activity

    facts = LiveFacts()
    facts.hear(Hint("runs", "ses_1", None, 101))
    states = [activity(), activity(retry=("Rate limit", 103)), activity(), activity(is_streaming=True)]
    assert states == ["working", "retrying", "retrying", "working"]


def test_a_running_session_is_remembered_however_many_come_after_it():
    facts = LiveFacts()
    facts.hear(Hint("runs", "ses_lead", None, 100.0))
    for number in range(6000):
        facts.hear(Hint("stopped", f"ses_{number}", "/work", 101.0))
    assert facts.is_running("ses_lead") and facts.folder_of("ses_5999") and not facts.folder_of("ses_0")
