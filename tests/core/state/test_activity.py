"""From the history and OpenCode's records to when the user left, the most pressing news, and lanes."""

import pytest
from msgspec.structs import replace

from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import Bookmark, Mail, Member, Result, SessionInfo, Snapshot, Teammate, events
from opencode_tray.core.state.model.activity import Activity, Worked
from opencode_tray.tray.window.activity.happenings import happenings_of, most_pressing
from opencode_tray.tray.window.activity.lanes import lanes_of
from opencode_tray.tray.window.activity.leaving import when_left
from opencode_tray.tray.window.activity.words import news_of, title_of
from tests.support import turns
from tests.support.states import KILLED, asked, changed, instance, play

NOW = 100_000
IVY = {"team": "shop", "name": "ivy", "title": "ivy@shop"}


def event(name, moment, /, **fields):
    return name(**events.about(instance(), moment) | {"session": "ses_1", **fields})


def lanes(*history, worked=()):
    found = lanes_of(Activity(1000, 2000, worked), happenings_of(history, Snapshot()), Snapshot())
    return [(each.work, each.waits, each.marks) for each in found]


def test_a_wait_is_cut_out_of_the_work_and_the_range_cuts_both():
    assert lanes(
        event(events.PermissionAsked, 1200, request="per_1"),
        event(events.PermissionAsked, 1250, request="per_1"),  # after a restart of the tray
        event(events.RequestAnswered, 1260, request="per_1", decision="refused"),
        event(events.RequestAnswered, 1300, request="per_1", decision="once"),
        event(events.SessionFinished, 1500, seconds=900),
    ) == [([(1000, 1200), (1300, 1500)], [(1200, 1300)], [(1500, "finished")])]


def test_a_wait_with_no_known_end_and_what_is_older_are_left_out():
    assert (
        lanes(event(events.SessionFinished, 900, seconds=5), event(events.PermissionAsked, 1200, request="per_1")) == []
    )


def test_work_that_no_tray_saw_has_a_lane_and_a_stop_that_was_asked_for_is_no_death():
    worked = [Worked("ses_2", SessionInfo(directory="/work/web"), [(1100, 1150), (1151, 1200)])]
    stopped, killed = (
        event(events.OpenCodeKilled, 1900, session=None, reason="Signal", forced=True, requested=asked)
        for asked in (True, None)
    )
    assert lanes(stopped, killed, worked=worked) == [([], [], [(1900, "died")]), ([(1100, 1200)], [], [])]


@pytest.mark.parametrize(
    ("how", "marks"),
    [
        ({"reason": "Signal", "forced": True, "requested": True}, []),
        ({"reason": "Signal", "forced": True}, ["died"]),
        ({"reason": "NormalExit"}, ["cut off"]),
    ],
)
def test_a_turn_that_is_cut_off_is_a_death_only_if_its_process_died(how, marks):
    found = lanes(event(events.OpenCodeKilled, 1500, session=None, **how), event(events.SessionInterrupted, 1500))
    assert [kind for _, _, each in found for _, kind in each] == marks


@pytest.mark.parametrize("unwatched", [False, True])
def test_a_bar_reaches_the_crash_that_cut_its_step_off_if_that_was_seen(monkeypatch, unwatched):
    state, _ = play(instance(), changed(turns.started("ses_1")))
    began = state.instances["1"].sessions["ses_1"].work.began
    monkeypatch.setattr("tests.support.states.NOW", began + 300)
    state, history = play(observations.Exited("1", KILLED, unwatched=unwatched), state=state)
    activity = Activity(began - 10, began + 900, [Worked("ses_1", SessionInfo(), [(began, began + 20)])])
    (lane,) = lanes_of(activity, happenings_of(history, Snapshot()), Snapshot())  # also once it is resumed
    assert lane.work == [pytest.approx((began, began + 20 if unwatched else history[-1].moment), abs=0.1)]


def test_a_teammate_goes_by_its_name_and_its_task():
    state = Snapshot(members=(Member(Teammate("shop", "bob"), "tmux", "/w", "sleeping", session="ses_2", task="Test"),))
    worked = [
        Worked(key, SessionInfo(title=f"{name}@shop"), [(1100, 1200)])
        for key, name in (("ses_1", "ivy"), ("ses_2", "bob"))
    ]
    collision = event(events.FilesCollide, 1600, session="ses_3", sessions=("ses_1", "ses_3"), files=("a.py",))
    history = happenings_of([event(events.SessionFinished, 1500, **IVY), collision], state)
    found = lanes_of(Activity(1000, 2000, worked), history, state)
    assert [(each.name, each.title) for each in found] == [("ivy", ""), ("bob", "Test")]
    assert history[-1].others == ("ivy",)


def answered(moment, source, **fields):
    return event(events.RequestAnswered, moment, request="per_1", decision="once", source=source, **fields)


def finished(moment, seconds, **fields):
    return event(events.SessionFinished, moment, seconds=seconds, **{"kind": "tui", **fields})


@pytest.mark.parametrize(
    ("visits", "history", "left"),
    [
        pytest.param([], [], None, id="no sign at all"),
        pytest.param([(NOW - 9000, NOW - 5)], [], None, id="here all along"),
        pytest.param([(10, 20), (NOW - 3000, NOW)], [], 20, id="back for a while, after more than a day"),
        pytest.param([(10, 20)], [answered(5000, "menu")], 5000, id="a later click"),
        pytest.param([(10, 20)], [answered(NOW - 30, "notification")], 20, id="a click on coming back"),
        pytest.param([(10, 20)], [answered(5000, "opencode", kind="tui")], 5000, id="an answer in a terminal"),
        pytest.param([(10, 20)], [answered(5000, "agent"), answered(6000, "command")], 20, id="perhaps a program"),
        pytest.param([(10, 20)], [finished(9000, 4000)], 5000, id="a prompt in a terminal"),
        pytest.param([], [finished(9000, 4000), finished(9900, 899)], 5000, id="a prompt that was held"),
        pytest.param([], [finished(900, 9, kind="run"), finished(9000, 9, name="ivy")], None, id="script, teammate"),
        pytest.param([(10, 20), (NOW + 5000, NOW + 6000)], [], 20, id="a clock that was put back"),
    ],
)
def test_the_user_left_at_their_last_sign_before_the_latest_silence(visits, history, left):
    assert when_left(history, Snapshot(), visits, NOW) == left


def test_the_prompt_of_a_turn_that_still_runs_is_a_sign():
    state, _ = play(instance(kind="tui"), changed(turns.started("ses_1")))
    began = state.instances["1"].sessions["ses_1"].work.began
    assert when_left([], state, [], began + 9000) == began


def news(state, history, since=0):
    return [(title_of(each), each.state) for each in most_pressing(happenings_of(history, state), since)]


def begun(session):
    return turns.described(session, SessionInfo(title=session)), turns.started(session)


def test_the_most_pressing_comes_first_and_what_waits_is_shown_however_old():
    state, history = play(
        instance(1),
        instance(2, directory="/work/web"),
        changed(*begun("asks"), asked(session="asks")),
        changed(*begun("dies"), key="2"),
        observations.Exited("2", KILLED),
        changed(*begun("fails")),
        changed(turns.failed("fails", "Overloaded"), turns.finished("fails")),
        *(step for name in ("new", "seen") for step in (changed(*begun(name)), changed(turns.finished(name)))),
        observations.Seen("seen"),
    )
    waiting = [("asks", "request"), ("dies", "down"), ("fails", "failed"), ("new", "new")]
    assert news(state, history) == [*waiting, ("seen", "idle")]
    assert news(state, history, since=history[-1].moment + 1) == waiting


@pytest.mark.parametrize(
    ("reported", "unread", "shown"),
    [
        (1490, "", ["Reports"]),
        (1501, "report finish", ["Reports"]),
        (1490, "finish", ["Finished"]),
        pytest.param(1300, "", ["Finished", "Reports"], id="the report of an earlier turn"),
    ],
)
def test_a_teammates_report_and_its_finish_are_one_piece_of_news(reported, unread, shown):
    state = Snapshot(mail=(Mail(Teammate("shop", "ivy"), Bookmark(0, 0), "Done", unread="report" in unread),))
    state = replace(state, results=(Result("ses_1", SessionInfo(), 1500, "1"),) * ("finish" in unread))
    history = event(events.TeammateMessage, reported, session=None, **IVY), finished(1500, 100, **IVY)
    assert [news_of(each)[0] for each in most_pressing(happenings_of(history, state), 0)] == shown


def test_what_is_outdated_answered_or_asked_for_is_no_news():
    history = [
        event(events.OpenCodeStarted, 1),
        event(events.PermissionAsked, 2, request="per_1"),
        event(events.SessionRetrying, 3),
        event(events.SessionFailed, 4, title="Port it"),
        event(events.SessionFinished, 5, title="Port it"),
        event(events.OpenCodeKilled, 6, session=None, reason="Signal", forced=True, requested=True),
        event(events.SessionInterrupted, 6, session="ses_2"),
    ]
    assert news(Snapshot(), history) == [("Port it", "idle")]


def test_a_row_has_a_replys_first_words_without_marks_and_names_the_other_session():
    history = [
        event(events.SessionFinished, 1, title="Port it", reply="## Summary\n\nI **fixed** `login()`.\n\nMore."),
        event(events.FilesCollide, 2, session="ses_2", sessions=("ses_1", "ses_2"), files=("/work/api/a.py",)),
        event(events.RiskyAction, 3, tool="bash: git push -f", act="force_push"),
        answered(4, "menu", title="Port it", text="bash: ls"),
    ]
    assert list(map(news_of, happenings_of(history, Snapshot()))) == [
        ("Finished", "Summary: I fixed login()."),
        ("Changed the same file", "as “Port it”: a.py"),
        ("Worth a look", "Force-pushed: git push -f"),
        ("You allowed", "bash: ls"),
    ]
