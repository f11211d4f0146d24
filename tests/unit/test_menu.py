import pytest
from hypothesis import given

from opencode_tray.core.base.settings import Notifications, Settings
from opencode_tray.core.base.text import one_line
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state import views
from opencode_tray.core.state.model import Question
from opencode_tray.tray.icon import images
from opencode_tray.tray.icon.menu.build import view_of
from opencode_tray.tray.icon.notify.notice import SWITCHES, notice_for
from tests.support.states import KILLED, asked, changed, histories, instance, play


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
        requests = {request.id: request for _, _, request in views.open_requests(state)}
        assert units(view.tooltip) <= 127
        for path, row in walk(view.rows):
            assert row.label == one_line(row.label) and units(row.label) <= 110
            # A key never comes to mean another action, so a late click cannot do the wrong thing.
            assert meanings.setdefault(tuple(each.key for each in path), row.action) == row.action
            if row.action and row.action.name == "decide" and row.action.arguments[1] != "reject":
                twins = [each for _, _, each in views.open_requests(state) if each.id == row.action.arguments[0]]
                assert any(f'"{each.text}"' in path[-2].label for each in twins)
        for notice in filter(None, (notice_for(event, state) for event in events)):
            assert units(notice.title) <= 63 and units(notice.body) <= 255
            if any(button.label == "Allow once" for button in notice.buttons):
                assert any(request.text in notice.body for request in requests.values()) or len(requests) > 1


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


def test_each_kind_of_event_has_a_switch_and_a_requested_stop_is_silent():
    assert {*SWITCHES.values(), "backend"} == set(Notifications.__struct_fields__)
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
