"""One instance's sessions, change by change."""

import pytest

from opencode_tray.core.state import observations as seen
from opencode_tray.core.state.model import Question, SessionInfo
from opencode_tray.core.state.trees import fold
from tests.support.states import asked, changed, instance, play

S = "ses_1"
START, END, ABORT = seen.TurnStarted(S), seen.TurnEnded(S), seen.TurnEnded(S, aborted=True)
ERROR, RETRY, STALL, OUTPUT = seen.Errored(S, "No"), seen.Retrying(S, "Busy"), seen.Stalled(S), seen.Output(S)
QUESTION = asked("Which?", "que_1", questions=(Question("0", "Which?"),))


def outcome(*changes):
    state, events = play(instance(), changed(seen.Described(S, SessionInfo())), *map(changed, changes))
    (tree,) = fold(state.instances["1"].sessions)
    return tree, " ".join(event.event for event in events)


@pytest.mark.parametrize(
    ("changes", "state", "events"),
    [
        ([START, END], "idle", "SessionFinished"),
        ([START, ABORT], "idle", ""),
        ([START, ABORT, START, END], "idle", "SessionFinished"),
        ([END], "idle", ""),
        ([OUTPUT], "idle", ""),
        ([STALL], "idle", ""),
        ([ERROR], "failed", "SessionFailed"),
        ([START, ERROR], "working", ""),
        ([START, ERROR, END], "failed", "SessionFailed"),
        ([START, ERROR, END, ERROR, END], "failed", "SessionFailed"),
        ([START, ERROR, ABORT], "idle", ""),
        ([START, ERROR, OUTPUT, END], "idle", "SessionFinished"),
        ([START, RETRY, START, RETRY], "retrying", "SessionRetrying"),
        ([START, RETRY, END], "idle", "SessionRetrying SessionFinished"),
        ([START, RETRY, STALL], "retrying", "SessionRetrying"),
        ([START, STALL, STALL], "stalled", "SessionStalled"),
        ([START, STALL, OUTPUT], "working", "SessionStalled"),
        ([asked(), STALL, seen.Answered(S, "per_1")], "working", "PermissionAsked"),
        ([asked(), asked()], "needs_permission", "PermissionAsked"),
        ([QUESTION], "needs_answer", "QuestionAsked"),
        ([QUESTION, asked()], "needs_permission", "QuestionAsked PermissionAsked"),
    ],
)
def test_the_state_and_the_events_that_follow(changes, state, events):
    tree, said = outcome(*changes)
    assert (tree.state, said) == (state, events)


def test_a_description_changes_only_what_it_names():
    first, second = SessionInfo(title="New session - 2026", directory="/work"), SessionInfo(cost=0.5)
    tree, _ = outcome(seen.Described(S, first), seen.Described(S, second))
    assert (tree.title, tree.info.directory, tree.info.cost) == ("New session", "/work", 0.5)


def test_a_subagents_cost_and_trouble_are_its_roots_but_its_failure_is_not():
    root, child = (
        seen.Described(S, SessionInfo(cost=1, tokens=10)),
        seen.Described("child", SessionInfo(S, cost=2, tokens=20)),
    )
    tree, _ = outcome(root, child, START, seen.Retrying("child", "429 Too Many Requests"))
    assert (tree.info.cost, tree.info.tokens, tree.state, tree.trouble) == (3, 30, "retrying", "Rate-limited")
    assert outcome(root, child, seen.Errored("child", "No"))[0].state == "idle"


def test_catching_up_keeps_what_is_known_of_a_turn_that_still_runs():
    state, events = play(instance(), changed(START, RETRY), changed(START, complete=True))
    assert (fold(state.instances["1"].sessions)[0].state, len(events)) == ("retrying", 1)


def test_only_the_twenty_last_used_quiet_sessions_are_kept():
    turns = [each for name in (*range(20), 0, 20) for each in (seen.TurnStarted(str(name)), seen.TurnEnded(str(name)))]
    kept = play(instance(), changed(START), *map(changed, turns), changed(seen.Deleted("5")))[0].instances["1"].sessions
    assert set(kept) == {S, *map(str, range(21))} - {"1", "5"}


def test_a_failed_session_outlasts_any_number_of_finishes():
    turns = [changed(seen.TurnStarted(f"ses_{n}"), seen.TurnEnded(f"ses_{n}")) for n in range(2, 40)]
    sessions = play(instance(), changed(seen.Errored("ses_1", "No key")), *turns)[0].instances["1"].sessions
    assert (sessions["ses_1"].activity, len(sessions)) == ("failed", 21)


def test_a_hundred_and_first_request_is_shown():
    requests = (asked(f"touch {number}", f"per_{number}") for number in range(101))
    assert len(fold(play(instance(), changed(*requests))[0].instances["1"].sessions)[0].requests) == 101
