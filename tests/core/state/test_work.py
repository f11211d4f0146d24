import pytest
from msgspec.structs import replace

from opencode_tray.core.base.settings import Sessions, Settings
from opencode_tray.core.opencode.tool_calls import call_of, hash_of
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state import views
from opencode_tray.core.state.model import EventName, SessionInfo, Snapshot, Teammate
from opencode_tray.core.state.reducer import reduce_snapshot
from opencode_tray.core.state.status_view import status_document
from opencode_tray.core.state.work import MAX_TEXT
from tests.support.states import KILLED, NOW, changed, instance, play

BEGIN, END = seen.TurnStarted("ses_1"), seen.TurnEnded("ses_1")


def call(tool="bash", result="", session="ses_1", has_failed=False, **arguments):
    began = seen.CallBegan(session, call_of("call", tool, arguments))
    return changed(began, seen.CallEnded(session, "call", hash_of(result), has_failed))


def session_in(state):
    return status_document(state)["instances"][0]["sessions"][0]


LS, TEST = call(command="ls"), call(command="npm test", result="1 failed")


@pytest.mark.parametrize(
    ("calls", "loops"),
    [
        ([LS] * 11, 0),
        ([LS] * 12, 1),
        ([LS] * 400, 1),
        ([LS, TEST] * 13, 1),
        ([*[LS] * 12, TEST, *[LS] * 12], 2),
        ([*[LS] * 11, changed(END), changed(BEGIN), *[LS] * 11], 0),
        ([call(command="ls", description=f"Try {n}") for n in range(12)], 1),
        ([call("read", "No such file", has_failed=True, path="x")] * 12, 1),
        ([each for n in range(40) for each in (call(command="sleep 5"), call(command="curl x", result=n))], 0),
        ([each for n in range(40) for each in (call("edit", path="a", new=n), TEST)], 0),
        ([call("opencode-teams_poll_inbox", "[]", team="docs")] * 40, 0),
        ([call("execute", "[]", code="await tools.teams.poll_inbox({})")] * 40, 0),
        ([call(command="sleep 30"), call("teams_read_inbox", "[]")] * 40, 0),
        ([changed(seen.CallEnded("ses_1", "call", 1))] * 40, 0),
    ],
)
def test_what_is_a_loop(calls, loops):
    _, events = play(instance(), changed(BEGIN), *calls)
    assert sum(event.event == EventName.SESSION_LOOPING for event in events) == loops


def test_a_subagents_loop_is_amber_until_it_is_dismissed_and_zero_turns_it_off():
    steps = (
        instance(),
        changed(BEGIN, seen.Described("ses_2", SessionInfo("ses_1")), seen.TurnStarted("ses_2")),
        *[call(session="ses_2", command="ls")] * 12,
    )
    state, (event,) = play(*steps)
    assert (event.session, event.tool, views.summarize(state)) == ("ses_1", "bash: ls", ("attention", "1 looping"))
    state, events = play(seen.Dismissed("ses_1"), *steps[2:], state=state)
    assert (views.summarize(state)[0], events) == ("working", [])
    assert play(*steps, state=Snapshot(Settings(sessions=Sessions(loop_repeats=0))))[1] == []


def test_since_is_when_the_state_began_and_a_background_subagent_does_not_split_the_turn():
    child = (seen.Described("ses_2", SessionInfo("ses_1")), seen.TurnStarted("ses_2"))
    state = play(instance())[0]
    for seconds, report in (
        (0, changed(BEGIN, *child)),
        (5, call("write", path="a")),
        (10, changed(END)),
        (20, call("apply_patch", session="ses_2", patchText="*** Add File: b\n*** Update File: a\n")),
        (25, call("write", session="ses_2", has_failed=True, path="refused")),
        (30, changed(BEGIN, seen.TurnEnded("ses_2"))),
    ):
        state = reduce_snapshot(state, report, NOW + seconds)[0]
        assert session_in(state)["since"] == NOW
    state, (finish,) = reduce_snapshot(state, changed(END), NOW + 40)
    assert (finish.seconds, finish.files_changed, session_in(state)["since"]) == (40, 2, NOW + 40)


def test_a_turn_that_says_nothing_does_not_repeat_the_last_reply():
    _, events = play(instance(), changed(BEGIN, seen.Said("ses_1", "m", "Hi")), *map(changed, (END, BEGIN, END)))
    assert [event.reply for event in events] == ["Hi", ""]


def test_what_is_kept_is_bounded_and_no_key_survives_the_cut():
    text = "x" * (MAX_TEXT - 12) + " ghp_" + "S" * 36 + "y" * 10**6
    words = changed(BEGIN, seen.Prompted("ses_1", text), seen.Said("ses_1", "m", text))
    state, _ = play(
        instance(), words, changed(seen.CallBegan("ses_1", call_of("c", "bash", {"command": text[-(10**6) - 41 :]})))
    )
    assert "SSS" not in repr(state) and len(repr(state)) < 4 * MAX_TEXT
    for number in range(300):
        state, _ = play(
            changed(seen.TurnStarted(f"ses_{number}")), changed(seen.TurnEnded(f"ses_{number}")), state=state
        )
    assert [each.session for each in state.results] == [f"ses_{number}" for number in range(200, 300)]


@pytest.mark.parametrize(
    ("then", "is_unread"),
    [
        (seen.Seen("ses_1"), False),
        (seen.Seen(), False),
        (changed(BEGIN), False),
        (changed(seen.Deleted("ses_1")), False),
        (seen.Seen("ses_2"), True),
        (seen.Dismissed(), True),
        (seen.Exited("1", KILLED), True),
    ],
)
def test_what_ends_an_unread_result(then, is_unread):
    assert bool(play(instance(), changed(BEGIN), changed(END), then)[0].results) == is_unread


@pytest.mark.parametrize(
    ("kind", "teammate", "is_hosted"),
    [("serve", None, True), ("serve", Teammate("a", "b"), True), ("tui", None, False)],
)
def test_a_new_server_takes_over_a_result_but_a_new_terminal_does_not_show_it(kind, teammate, is_hosted):
    old = instance(1, kind, teammate=teammate)
    gone = seen.Exited("1", KILLED, "sleep" if teammate else None)
    state, _ = play(old, changed(BEGIN), changed(END), gone, replace(old, key="2"))
    assert bool(views.host_of(state, state.results[0])) == is_hosted


@pytest.mark.parametrize(
    ("folder", "is_muted"), [("/work/api", True), ("/work/api/sub", True), ("/work/api2", False), (None, False)]
)
def test_a_muted_project_takes_in_its_folders_and_no_others(folder, is_muted):
    state, _ = play(seen.Muted(NOW + 1, "/work/api"))
    assert (views.is_muted(state, folder, NOW), views.is_muted(state, folder, NOW + 2)) == (is_muted, False)


def test_the_end_of_its_turn_does_not_bring_back_a_deleted_session():
    steps = (
        seen.TurnStarted("ses_1"),
        seen.Deleted("ses_1"),
        seen.Output("ses_1"),
        seen.TurnEnded("ses_1", aborted=True),
    )
    assert not play(instance(), *map(changed, steps))[0].instances["1"].sessions


def test_the_call_that_a_stop_cuts_off_does_not_hide_that_it_was_a_loop():
    cut_off = call(command="ls", result="interrupted", has_failed=True)
    state, _ = play(instance(), changed(BEGIN), *[LS] * 12, cut_off, changed(seen.TurnEnded("ses_1", aborted=True)))
    assert state.instances["1"].sessions["ses_1"].work.ended_in_a_loop
