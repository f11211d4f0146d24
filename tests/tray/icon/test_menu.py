import pytest
from hypothesis import given

from opencode_tray.core.base.settings import Notifications, Settings
from opencode_tray.core.base.text import one_line
from opencode_tray.core.service import commands
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state import views
from opencode_tray.core.state.model import EventName, Member, Question, SessionInfo, Teammate
from opencode_tray.tray.icon import images
from opencode_tray.tray.icon.menu.build import view_of
from opencode_tray.tray.icon.menu.requests import choices
from opencode_tray.tray.icon.notify.notice import notice_for
from opencode_tray.tray.icon.notify.switches import is_wanted
from tests.support.states import KILLED, NORMAL, asked, changed, histories, instance, play


def walk(rows, above=()):
    for row in rows:
        yield (*above, row), row
        yield from walk(row.children, (*above, row))


def labels_under(state, text):
    return next(
        [child.label for child in row.children] for _, row in walk(view_of(state, False).rows) if text in row.label
    )


def units(text):
    return len(text.encode("utf-16-le")) // 2


@given(histories)
def test_every_menu_and_notice_is_safe_to_show(history):
    state, meanings = None, {}
    for observation in history:
        state, events = play(observation, state=state)
        view = view_of(state, False)
        assert units(view.tooltip) <= 127
        for path, row in walk(view.rows):
            assert row.label == one_line(row.label) and units(row.label) <= 110
            # A key never comes to mean another action, so a late click cannot do the wrong thing.
            assert meanings.setdefault(tuple(each.key for each in path), row.action) == row.action
            if allows(row):
                assert any(f'"{text}"' in path[-2].label for text in texts_of(state, row.action.request_id))
        for notice in filter(None, (notice_for(event, state) for event in events)):
            assert units(notice.title) <= 63 and units(notice.body) <= 255
            for button in filter(allows, notice.buttons):
                assert any(f'"{text}"' in notice.body for text in texts_of(state, button.action.request_id))


def allows(row):
    return isinstance(row.action, commands.Decide) and row.action.decision != "reject"


def texts_of(state, request_id):
    """Two instances may use one id."""
    return [each.text for _, _, each in views.open_requests(state) if each.id == request_id]


def test_each_notification_shows_and_answers_its_own_request():
    state, events = play(instance(), changed(asked("git push", "per_1"), asked("rm -r build", "per_2")))
    shown = [
        (notice.body.splitlines()[0], notice.buttons[0].action)
        for notice in (notice_for(each, state) for each in events)
    ]
    assert shown == [
        ('run "git push"', commands.Decide("per_1", "once")),
        ('run "rm -r build"', commands.Decide("per_2", "once")),
    ]


def test_an_option_that_reads_like_a_button_stays_an_option():
    question = Question("0", "Which?", {"Always allow it": "a", "Never": "b"}, free_text=False)
    state, (event,) = play(instance(), changed(asked("Which?", questions=(question,))))
    assert [button.label for button in notice_for(event, state).buttons] == ["Always allow it", "Never", "Reject"]


def test_a_teammates_busy_session_is_listed_whatever_its_title():
    alice = Teammate("docs", "alice")
    steps = [
        seen.Described("ses_1", SessionInfo(title="CPU · idle states")),
        seen.TurnStarted("ses_1"),
        seen.Described("ses_2", SessionInfo(title="Done")),
    ]
    members = seen.MembersRead((Member(alice, "tmux", "/work", "running"),))
    labels = labels_under(play(instance(teammate=alice), members, changed(*steps))[0], "alice")
    assert "CPU · idle states · working" in labels and not any("Done" in label for label in labels)


@pytest.mark.parametrize("command", ["x" * 61, "ls\nrm -rf ~", "ls \u202efdp.exe"])
def test_a_command_that_cannot_be_shown_whole_must_be_reviewed(command):
    labels = labels_under(play(instance(), changed(asked(command)))[0], "Needs you")
    assert "Review…" in labels and not any("llow" in label for label in labels)


def test_a_notification_offers_all_of_a_questions_options_or_none():
    def buttons(*options):
        question = Question("0", "Which?", {option: option for option in options}, free_text=False)
        state, (event,) = play(instance(), changed(asked("Which?", questions=(question,))))
        return [button.label for button in notice_for(event, state).buttons]

    assert (buttons(*"abc"), buttons(*"abcd")) == (["a", "b", "c"], ["Answer…"])


def test_stopping_a_busy_instance_asks_first():
    idle, _ = play(instance())
    busy, _ = play(changed(seen.TurnStarted("ses_1")), state=idle)
    assert labels_under(idle, "Stop") == []
    assert labels_under(busy, "Stop") == ["Stop anyway: cuts off 1 busy session"]


def test_fifty_instances_and_five_hundred_sessions_still_fit_a_screen():
    steps = []
    for pid in range(1, 51):
        waiting = [asked(request=f"per_{pid}_{n}", session=f"ses_{pid}_{n}") for n in range(10)]
        steps += [instance(pid, directory=f"/work/project{pid}"), changed(*waiting, key=str(pid))]
    rows = view_of(play(*steps)[0], False).rows
    assert len(rows) <= 33 and max(len(row.children) for _, row in walk(rows)) <= 20
    assert all(any(row.label.startswith(f"project{pid} ·") for _, row in walk(rows)) for pid in range(1, 51))


def test_each_kind_of_event_has_a_switch_of_its_own():
    names = [name for name in Notifications.__struct_fields__ if name != "backend"]
    off = dict.fromkeys(names, False)
    wanted = {
        name: [event for event in EventName if is_wanted(event, Notifications(**{**off, name: True}))] for name in names
    }
    assert sorted(wanted.values()) == sorted([event] for event in EventName)
    assert (wanted["crashed"], wanted["permission"]) == (["OpenCodeCrashed"], ["PermissionAsked"])


def test_a_kill_is_critical_unless_it_is_switched_off_or_was_asked_for():
    state, (event,) = play(instance(), seen.Exited("1", KILLED))
    assert notice_for(event, state).urgency == "critical"
    quiet, _ = play(seen.SettingsRead(Settings(notifications=Notifications(killed=False))), state=state)
    assert notice_for(event, quiet) is None
    state, (event,) = play(instance(), seen.Exited("1", KILLED, "stop"))
    assert notice_for(event, state) is None


def test_the_icons_differ_in_shape_at_16_pixels():
    shapes = [[value > 127 for value in images.draw(state, 16).getchannel("A").tobytes()] for state in images.COLOURS]
    for number, shape in enumerate(shapes):
        for other in shapes[:number]:
            assert sum(a != b for a, b in zip(shape, other, strict=True)) >= 4


def question(*options, **more):
    return {"questions": (Question("0", "Which?", {option: option for option in options}, **more),)}


@pytest.mark.parametrize(
    ("fields", "labels"),
    [
        ({}, ["Allow once", "Always allow git *", "Reject"]),
        ({"always": ()}, ["Allow once", "Reject"]),
        ({"always": ("x" * 61,)}, ["Allow once", "Reject", "Review…"]),
        (
            {"permission": "edit", "always": ("*",), "preview": "+a"},
            ["Allow once", "Always allow edit *", "Reject", "Review…"],
        ),
        ({"answerable": False}, []),
        (question("Red"), ["Red", "Other…", "Reject"]),
        (question("Red", free_text=False), ["Red", "Reject"]),
        (question("Red", free_text=False, multiple=True), ["Answer…", "Reject"]),
        (question(*"abcdefghijklm"), ["Answer…", "Reject"]),
        ({"questions": question("Red")["questions"] * 2}, ["Answer…", "Reject"]),
    ],
)
def test_what_is_offered_for_a_request(fields, labels):
    assert [row.label for row in choices(asked(**fields).request)] == labels


@pytest.mark.parametrize(
    ("before", "news", "urgency", "buttons"),
    [
        ([instance()], seen.Exited("1", KILLED), "critical", ["Details", "Restart"]),
        ([instance(), changed(asked())], seen.Exited("1", KILLED), "critical", ["Details", "Restart and resume"]),
        ([instance(), changed(asked())], seen.Exited("1", NORMAL), "normal", ["Details", "Restart and resume"]),
        ([instance(supervisor="systemd")], seen.Exited("1", KILLED), "critical", ["Details"]),
        ([instance()], seen.Probed("1", "unresponsive"), "critical", ["Restart"]),
        ([instance(supervisor="systemd")], seen.Probed("1", "unresponsive"), "critical", []),
        ([instance(), changed(asked())], seen.Probed("1", "unresponsive"), "critical", []),
        ([instance()], changed(asked(preview="+a")), "normal", ["Allow once", "Always allow", "Reject"]),
    ],
)
def test_a_notifications_urgency_and_buttons(before, news, urgency, buttons):
    state, (event, *_) = play(news, state=play(*before)[0])
    notice = notice_for(event, state)
    assert (notice.urgency, [button.label for button in notice.buttons]) == (urgency, buttons)
