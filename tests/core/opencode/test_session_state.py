"""From a record and the live facts to a state, for what real OpenCode cannot be made to do on cue."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from opencode_tray.core.base.settings import Sessions
from opencode_tray.core.opencode.record import reading
from opencode_tray.core.opencode.record.live import Live
from opencode_tray.core.opencode.record.progress import loop_in
from opencode_tray.core.opencode.record.session_state import states_of
from opencode_tray.core.opencode.record.shapes import Call, Message, Record, SessionRow, ending_for
from opencode_tray.core.opencode.tool_calls import call_of, hash_of
from opencode_tray.core.opencode.v2.messages import Error, StoredMessage
from opencode_tray.core.state.model import Request, SessionInfo

BUSY = Live(ran_at=math.inf, can_ask=True)
IDLE, BY_ITS_LOG = replace(BUSY, idle_for=60), Live(ran_at=1)


def call(tool="bash", result="", status="done", **arguments):
    return Call(call_of("call", tool, arguments), status, 2, None, arguments, hash_of(result))


def prompt(at, text="Go"):
    return Message(f"msg_{at:05}", "prompt", at, at, at, text)


def reply(at, until=None, finish="stop", *calls, **more):
    ending, error = ending_for(finish, bool(calls)) if until else (None, "")
    fields = {"text": f"At {at}", "calls": calls, "finish": until and finish, "ending": ending, "error": error, **more}
    return Message(f"msg_{at:05}", "reply", at, until, until or at, **fields)


def mark(at, outcome="succeeded"):
    return StoredMessage(f"msg_{at:05}", "idle", {"created": at * 1000}, outcome=outcome).to_model()


def states(messages, live=BUSY, told_until=0, **head):
    record = Record("ses_1", SessionRow(SessionInfo(), **head), tuple(messages))
    return states_of(record, live, Sessions(stall_seconds=100), told_until).sessions


def last(*arguments, **head):
    session = states(*arguments, **head)[-1]
    return session.ending or session.activity, session.trouble


UNKNOWN = 'The turn ended in a way that we do not know: "{}".'
OPEN, ABORTED = [prompt(1), reply(2)], [prompt(1), reply(2, 30, None, ending="stopped")]


@pytest.mark.parametrize(
    ("messages", "live", "expected"),
    [
        ([prompt(1), reply(2, 3, "other")], BUSY, ("failed", UNKNOWN.format("other"))),
        ([prompt(1), reply(2, 3, ending=None), mark(4, "paused")], BUSY, ("failed", UNKNOWN.format("paused"))),
        ([prompt(1), reply(2, 3, "odd", ending=None, error=""), mark(4)], BUSY, ("failed", UNKNOWN.format("odd"))),
        (OPEN, replace(BUSY, idle_for=2), ("working", "")),  # 1.x has still to store the error
        (OPEN, IDLE, ("cut_off", "")),
        (OPEN, replace(BUSY, ran_at=0), ("idle", "")),  # another process runs it
        (OPEN, replace(IDLE, ran_at=0, guessed_up_to=9), ("idle", "")),
        ([prompt(1)], IDLE, ("failed", "OpenCode took the message, but began no reply. See OpenCode's log.")),
        ([prompt(1)], replace(BUSY, stopped_at=2), ("stopped", "Stopped by you")),
        ([prompt(1), reply(2, 3, "tool-calls")], replace(BY_ITS_LOG, unchanged_for=1), ("working", "")),
        ([prompt(1), reply(2, 3, "tool-calls")], BY_ITS_LOG, ("stopped", "Stopped by you")),
        ([prompt(1), reply(2, 3, "tool-calls")], replace(BY_ITS_LOG, ran_at=4), ("working", "")),
        ([prompt(1), reply(2, 5), prompt(3)], BUSY, ("working", "")),
        (ABORTED, replace(IDLE, closings=(29.9,)), ("cut_off", "")),
        (ABORTED, replace(IDLE, closings=(29.9,), closed_for=1), ("working", "")),  # its exit may follow
        (ABORTED, replace(IDLE, closings=(10, 35)), ("stopped", "Stopped by you")),
        (OPEN, replace(BUSY, silent_for=100), ("stalled", "The model has gone silent")),
        ([prompt(1), reply(2, is_streaming=True)], replace(BY_ITS_LOG, silent_for=599), ("working", "")),
        (
            [prompt(1), reply(2, None, None, call(status="writing"))],
            replace(BUSY, silent_for=600),
            ("stalled", "The model has gone silent"),
        ),
        (OPEN, replace(BUSY, retry=("Busy", 1e300)), ("retrying", "Busy")),
        (OPEN, replace(BUSY, retry=("Busy", 1.5)), ("working", "")),
    ],
)
def test_the_state_of_the_latest_turn(messages, live, expected):
    assert last(messages, live) == expected


def test_a_failed_turn_does_not_show_the_reply_of_the_one_before():
    failed = reply(11, 12, None, ending="failed", error="No", text="")
    assert states([prompt(1), reply(2, 3), prompt(10), failed])[-1].work.reply == ""


def test_an_undo_takes_with_it_the_shell_output_that_came_with_its_prompt():
    output = Message("msg_00009", "nudge", 9, 9, 9)
    messages = [prompt(1), reply(2, 3), mark(4), output, prompt(10), reply(11, 12), mark(13)]
    assert last(messages, undone_from="msg_00010", has_marks=True) == ("finished", "")


def test_an_undo_of_a_queued_message_leaves_no_turn_at_work():
    messages = [prompt(1), reply(2, 4, "tool-calls"), prompt(3), reply(5, 6)]
    assert last(messages, replace(BY_ITS_LOG, ran_at=7), undone_from="msg_00003")[0] == "stopped"


def test_a_refusal_is_a_stop_even_if_2x_marks_the_turn_as_a_success():
    refused = reply(2, 3, "error", replace(call(), was_refused=True), error="Step interrupted")
    assert last([prompt(1), refused, mark(4)], has_marks=True) == ("stopped", "Stopped by you")


@pytest.mark.parametrize(
    ("error", "after", "expected"),
    [
        (Error("provider", "Refused"), [mark(12)], ("failed", "Refused")),
        (Error("provider", "Refused"), [prompt(11), reply(12, 13, ending=None), mark(14)], ("finished", "")),
        (Error("aborted", "Compaction cancelled"), [mark(12, "interrupted")], ("finished", "")),
        (None, [mark(12)], ("finished", "")),
    ],
)
def test_a_failed_compaction_is_a_failure_though_2x_marks_it_as_a_success(error, after, expected):
    compaction = StoredMessage("msg_00010", "compaction", {"created": 10_000}, reason="manual", error=error).to_model()
    assert last([prompt(1), reply(2, 3, ending=None), mark(4), compaction, *after], has_marks=True) == expected


def test_files_that_changed_during_a_step_that_could_not_change_them_are_not_the_turns():
    steps = [
        reply(2, 3, "tool-calls", call(), files=("a",)),
        reply(4, 5, "tool-calls", call("read"), files=("b",)),
        reply(6, 7, "tool-calls", call("edit", filePath="c"), files=("c", "saved by the user")),
    ]
    work = states([prompt(1), *steps, reply(8, 9, files=("d",))])[-1].work
    assert (work.snapshot_files, work.edited_files) == ({"/a"}, {"/c"})


def test_a_turn_is_still_its_processs_own_after_a_shell_command_of_the_users():
    messages = prompt(1), reply(2, 3), Message("msg_00010", "chore", 10, 10, 10), reply(11, 12)
    assert states_of(Record("ses_1", SessionRow(SessionInfo()), messages), BY_ITS_LOG, Sessions(), 0).ran_here


def test_a_turn_that_was_stopped_between_steps_is_so_also_to_a_tray_that_never_saw_it_run():
    assert last([prompt(1), reply(2, 3), prompt(10), reply(11, 12, "tool-calls")], Live())[0] == "stopped"


def test_turns_that_have_ended_since_the_cursor_come_before_the_latest_each_with_its_own_times_and_reply():
    messages = [prompt(1), reply(2, 3), prompt(10), reply(11, 14), prompt(12), reply(15, 16), prompt(20), reply(21)]
    told = [(each.work.began, each.work.ended, each.work.reply) for each in states(messages, told_until=3)]
    assert told == [(10, 16, "At 15"), (20, None, "At 21")]


def test_a_turn_after_a_kill_does_not_take_in_the_one_that_was_cut_off():
    messages = [prompt(1), reply(2), prompt(60), reply(61, 63)]
    assert states(messages, replace(BUSY, started=50))[-1].work.began == 60
    assert states(messages[:3], replace(BUSY, started=50))[-1].work.began == 60
    assert states(messages[:3])[-1].work.began == 1  # in the same process, it is queued


def test_a_request_waits_only_while_its_call_runs():
    live = replace(BUSY, requests=(Request("per_1", "ses_1", "rm", "bash", tool_call=("msg_00002", "call")),))
    (waiting,) = states([prompt(1), reply(2, None, None, call(status="running", command="cd . && rm x"))], live)[
        -1
    ].requests
    assert waiting.action == "cd . && rm x"
    assert not states([prompt(1), reply(2, None, None, call(command="rm x"))], live)[-1].requests
    assert not states([*ABORTED, prompt(40), reply(41)], live)[-1].requests


LS, TEST = call(command="ls"), call(command="npm test", result="1 failed")


@pytest.mark.parametrize(
    ("calls", "is_a_loop"),
    [
        ([LS] * 11, False),
        ([LS] * 12, True),
        ([LS, TEST] * 13, True),
        ([*[LS] * 12, TEST], False),
        ([*[LS] * 12, call(command="ls", result="interrupted", status="failed")], True),
        ([call(command="ls", description=f"Try {n}") for n in range(12)], True),
        ([call("read", "No such file", "failed", path="x")] * 12, True),
        ([each for n in range(40) for each in (call(command="sleep 5"), call(command="curl x", result=n))], False),
        ([each for n in range(40) for each in (call("edit", path="a", new=n), TEST)], False),
        ([call("opencode-teams_poll_inbox", "[]", team="docs")] * 40, False),
        ([call("execute", "[]", code="await tools.teams.poll_inbox({})")] * 40, False),
        ([call(command="sleep 30"), call("teams_read_inbox", "[]")] * 40, False),
    ],
)
def test_what_is_a_loop(calls, is_a_loop):
    assert bool(loop_in([reply(2, 3, "tool-calls", each) for each in calls], 12)) == is_a_loop


class Listed(reading.Store):
    limits = (2, 5, 12)

    def __init__(self):
        self.all = []

    def head(self, session, directory):
        return SessionRow(SessionInfo())

    def messages(self, session, directory, limit, known):
        return self.all[-limit:]

    def prompt_before(self, session, directory, message):
        return [each for each in self.all if each.kind == "prompt"][-1]

    def subagents(self, session):
        return []

    def spent_before(self, session, head, messages):
        return reading.spent_on(self.all[: self.all.index(messages[0])], head)


@given(st.lists(st.tuples(st.integers(0, 16), st.integers(1, 7)), min_size=1, max_size=5))
def test_reading_bit_by_bit_gives_the_state_that_reading_once_does(turns):
    store, record, clock, told = Listed(), None, itertools.count(1, 2), 0
    for steps, every in turns:
        finishes = [*["tool-calls"] * steps, "stop"]
        began = next(clock)
        for number, message in enumerate(
            [prompt(began), *(reply(at := next(clock), at + 1, each, cost=1) for each in finishes)]
        ):
            store.all.append(message)
            record = reading.read(store, "ses_1", None, told, record) if number % every == 0 else record
        record = reading.read(store, "ses_1", None, told, record)
        followed, late = (
            states_of(each, BUSY, Sessions(), told).sessions[-1]
            for each in (record, reading.read(store, "ses_1", None, told))
        )
        assert followed == late and len(record.messages) <= 13
        assert (late.work.began, late.info.cost) == (began, sum(each.cost for each in store.all))
        told = late.work.ended
