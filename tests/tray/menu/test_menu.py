"""The menu, as a function of the snapshot."""

import pytest
from hypothesis import given
from msgspec.structs import replace
from PIL import Image

from opencode_tray.core.base.text import money, one_line
from opencode_tray.core.opencode.generations import SECOND
from opencode_tray.core.service import commands
from opencode_tray.core.state import views
from opencode_tray.core.state.messages import observations
from opencode_tray.core.state.model import HeldPrompt, Member, Question, SessionInfo, Teammate
from opencode_tray.core.state.model.worth_a_look import RiskyCall
from opencode_tray.core.state.reduce.reducer import reduce_snapshot
from opencode_tray.tray.icon import images
from opencode_tray.tray.menu import clicks
from opencode_tray.tray.menu.build import view_of
from opencode_tray.tray.menu.launching import launch_rows
from opencode_tray.tray.menu.listing import entry_about, list_rows
from opencode_tray.tray.menu.listing import listed as entries_of
from opencode_tray.tray.menu.requests import choices
from opencode_tray.tray.menu.rows import Installed
from opencode_tray.tray.notices.notice import picture_file
from tests.support import turns
from tests.support.states import KILLED, NOW, asked, changed, histories, instance, play, request

ALICE = Teammate("docs", "alice")
IN_A_TEAM = observations.MembersRead((Member(ALICE, "tmux", "/work", "running", role="reviewer"),))


def listed(*observations):
    return {
        row.label: [child.label for child in row.children if child.label] for row in list_rows(play(*observations)[0])
    }


def session(number, title, *steps, directory=None, key="1"):
    name = f"ses_{number}"
    return changed(
        turns.described(name, SessionInfo(title=title, directory=directory)), *(step(name) for step in steps), key=key
    )


def units(text):
    return len(text.encode("utf-16-le")) // 2


@given(histories)
def test_every_menu_is_flat_short_and_safe_to_show(history):
    state, meanings = None, {}
    for observation in history:
        state, _ = play(observation, state=state)
        view = view_of(state, False, room=6)
        labels = [row.label for row in view.rows if row.label]
        assert units(view.tooltip) <= 127 and len(set(labels)) == len(labels) <= 14
        for parent in view.rows:
            for number, row in enumerate((parent, *parent.children)):
                assert row.label == one_line(row.label) and units(row.label) <= 110 and not (number and row.children)
                # A key never comes to mean another action, so a late click cannot do the wrong thing.
                assert meanings.setdefault((parent.key, row.key), row.action) == row.action
                if isinstance(row.action, commands.Decide) and row.action.decision != "reject":
                    heading = parent.children[0].label
                    waiting = (each for _, _, each in views.open_requests(state) if each.id == row.action.request_id)
                    assert heading in [f'run "{each.text}"' for each in waiting]


def test_those_that_wait_come_first_and_each_session_has_one_row():
    rows = listed(
        instance(1),
        instance(2, directory="/work/billing"),
        instance(3, directory="/work/quiet"),
        session(2, "Old"),
        session(3, "Dark mode", turns.started),
        session(1, "Fix login"),
        changed(asked()),
        observations.Exited("2", KILLED),
    )
    assert [label.split(" (SIGKILL)")[0] for label in rows] == [
        '⚑ Fix login · api · run "git push"',
        "✕ billing · killed",
        "► Dark mode · api · working",
        "○ quiet · idle",
        "○ Old · api · idle",
    ]
    assert next(iter(rows.values())) == [
        'run "git push"',
        "Allow once",
        "Always allow git * (until OpenCode ends)",
        "Reject",
        "Reject with a reason…",
        "Go to terminal",
        "Stop this turn",
        "Server · PID 1",
        "Stop or restart the server…",
    ]


@pytest.mark.parametrize(
    ("observations", "endings"),
    [
        ([instance(1, directory="/home/api"), instance(2, directory="/work/api")], ["in home", "in work"]),
        ([instance(1), instance(2, "tui")], ["server", "terminal"]),
        ([instance(1), instance(2)], ["PID 1", "PID 2"]),
        (
            [instance(), session(1, "Same", turns.started), session(2, "Same", turns.started)],
            ["working", "no. 2"],
        ),
    ],
)
def test_rows_that_would_read_alike_say_what_differs(observations, endings):
    assert [label.split(" · ")[-1] for label in listed(*observations)] == endings


def test_a_2x_session_is_shown_under_its_project_and_stands_for_its_terminal():
    steps = (
        instance(1, directory="/home/me", supervisor="service", generation=SECOND),
        instance(2, "tui", "/work/shop", generation=SECOND, sight="hidden"),
        session(1, "Checkout", turns.started, turns.stopped, directory="/work/shop"),
    )
    ((label, rows),) = listed(*steps).items()
    assert label == "○ Checkout · shop · stopped" and "Stop terminal" in rows
    more = next(row for row in view_of(play(*steps)[0], False).rows if row.label == "More")
    assert [row.label for row in more.children[-2:]] == ["Restart service", "Stop service"]
    assert "✕ OpenCode service · not answering" in listed(*steps, observations.Probed("1", "unresponsive"))


def test_two_2x_terminals_in_one_project_keep_their_own_rows():
    terminals = [instance(pid, "tui", "/work/shop", generation=SECOND, sight="hidden") for pid in (2, 3)]
    service = instance(1, directory="/home/me", supervisor="service", generation=SECOND)
    rows = listed(service, *terminals, session(1, "Checkout", turns.started, directory="/work/shop"))
    assert ["Stop terminal" in each for each in rows.values()] == [False, True, True]


def test_the_request_that_has_waited_longest_leads_whatever_its_instance():
    state, _ = play(instance(1), instance(2, directory="/work/web"), changed(asked("first"), key="2"))
    later = changed(*(asked(request=f"per_x{n}", session=f"ses_x{n}") for n in range(7)))
    labels = [row.label for row in list_rows(reduce_snapshot(state, later.read(state, NOW + 1), NOW + 1)[0], room=6)]
    assert (labels[0], labels[-1]) == ('⚑ New session · web · run "first"', "3 more · 3 waiting…")


def test_a_teammate_has_one_row_whether_it_waits_or_has_died():
    waiting = (instance(teammate=ALICE), IN_A_TEAM, changed(asked()))
    ((label, rows),) = listed(*waiting).items()
    assert label == '⚑ alice · reviewer · run "git push"'
    assert {
        "Allow once",
        "Go to terminal",
        "Message…",
        "Ask it to shut down",
        "Force kill (cuts off 1 session)",
    } <= set(rows)
    ((label, rows),) = listed(*waiting, observations.Exited("1", KILLED)).items()
    assert label.startswith("✕ alice · reviewer · killed (SIGKILL)")
    assert {"Restart and resume 1 session", "Details", "Dismiss"} <= set(rows)


@pytest.mark.parametrize("command", ["x" * 61, "ls\nrm -rf ~", "ls \u202efdp.exe"])
def test_a_command_that_cannot_be_shown_whole_must_be_reviewed(command):
    (labels,) = listed(instance(), changed(asked(command))).values()
    assert "Review…" in labels and not any("llow" in label for label in labels)


def test_of_a_hundred_sessions_the_menu_shows_five_and_leads_to_the_window_that_has_all():
    steps = []
    for pid in range(1, 21):
        waiting = [asked(request=f"per_{pid}_{n}", session=f"ses_{pid}_{n}") for n in range(5)]
        steps += [instance(pid, directory=f"/work/project{pid}"), changed(*waiting, key=str(pid))]
    state = play(*steps)[0]
    rows, entries = view_of(state, False, room=6).rows, entries_of(state)
    assert sum(bool(row.label) for row in rows) == 14 and list_rows(state)[-1].action == commands.OpenWindow("agents")
    assert len({entry.label for entry in entries}) == 100
    assert len({entry_about(entries, request.id).key for _, _, request in views.open_requests(state)}) == 100


def test_the_files_for_notifications_are_the_icons():
    for state in images.COLOURS:
        with Image.open(picture_file(state)) as stored:
            drawn = images.draw(state, 128).tobytes()
            assert sum(abs(a - b) for a, b in zip(stored.tobytes(), drawn, strict=True)) < len(drawn)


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
        ({}, ["Allow once", "Always allow git * (until OpenCode ends)", "Reject"]),
        ({"always": ()}, ["Allow once", "Reject"]),
        ({"always": ("x" * 61,)}, ["Allow once", "Reject", "Review…"]),
        (
            {"always_is_permanent": True},
            ["Allow once", "Always allow…", "Reject"],
        ),
        ({"permission": "edit", "diff": "+a"}, ["Review…", "Reject"]),
        ({"action": None}, ["The whole action is not known, so allow it in its terminal", "Reject"]),
        (
            question("Red", descriptions={"Red": "2 hours of downtime"}),
            ["Red: 2 hours of downtime", "Other…", "Reject"],
        ),
        (question("Red", descriptions={"Red": "x" * 200}), ["Answer…", "Reject"]),
        ({"answerable": False}, []),
        (question("Red"), ["Red", "Other…", "Reject"]),
        (question("Red", free_text=False), ["Red", "Reject"]),
        (question("Red", free_text=False, multiple=True), ["Answer…", "Reject"]),
        ({"questions": (Question("0", "Why? " * 40, {"Drop": "Drop"}),)}, ["Answer…", "Reject"]),
        (question(*"abcdefghijklm"), ["Answer…", "Reject"]),
        ({"questions": question("Red")["questions"] * 2}, ["Answer…", "Reject"]),
    ],
)
def test_what_is_offered_for_a_request(fields, labels):
    assert [row.label for row in choices(request(**fields))] == labels


def test_only_a_role_that_cannot_edit_starts_with_one_click():
    rows = launch_rows(["/work/shop"])[0].children
    at_once = [row.label for row in rows if isinstance(row.action, commands.SpawnInRole)]
    assert at_once == ["Run researcher in shop now (uses tokens)", "Run reviewer in shop now (uses tokens)"]
    assert commands.OpenWindow("teammate", "/work/shop", role="tester") in [row.action for row in rows]


def only_row(state, **more):
    (row,) = list_rows(state, **more)
    return row.label, {child.label: child.action for child in row.children if child.label}


@pytest.mark.parametrize("title", ["Fix login", "Fix the login " * 9])
@pytest.mark.parametrize("project", ["api", "a-very-long-name-" * 5])
@pytest.mark.parametrize("command", ["ls", "pytest -x tests " * 9])
def test_a_row_leads_with_its_task_and_is_cut_at_most_once(title, project, command):
    (label,) = listed(instance(directory=f"/work/{project}"), session(1, title), changed(asked(command)))
    assert label.startswith(f"⚑ {title[:20]}") and label.count("…") <= 1 and len(label) <= 82
    assert 'run "' in label or label.endswith("needs a permission")


@pytest.mark.parametrize(("last_session", "reject"), [("ses_1", ["Reject all 2"]), ("ses_child", [])])
def test_several_requests_have_a_short_submenu_that_leads_to_the_window(last_session, reject):
    child = turns.described("ses_child", SessionInfo("ses_1"))
    steps = changed(asked(), child, asked("ls", "per_2", last_session))
    label, rows = only_row(play(instance(), steps)[0])
    assert label.endswith("2 requests") and rows["Review all 2…"] == clicks.show("per_1")
    assert list(rows)[:-3] == ['run "git push"', 'run "ls"', "Review all 2…", *reject, "Go to terminal"]


def test_the_action_and_the_reply_can_be_clicked_so_no_desktop_greys_them_out():
    assert only_row(play(instance(), changed(asked("ls *a*")))[0])[1]['run "ls *a*"'] == clicks.show("per_1")
    reply = changed(turns.started("ses_1"), turns.said("ses_1", "msg_1", "It is **done**"), turns.finished("ses_1"))
    assert only_row(play(instance(), reply)[0])[1]["It is done"] == clicks.show("ses_1")


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_result_offers_its_changes_and_says_what_is_worth_a_look(is_closed):
    state, _ = play(instance(), changed(turns.started("ses_1")), changed(turns.finished("ses_1")))
    state = replace(state, instances={}) if is_closed else state
    label, rows = only_row(state)
    assert "Worth a look" not in f"{label} {rows}" and "Changes…" not in rows
    result = replace(state.results[0], files_changed=2, risky=(RiskyCall("discard", "git checkout -- ."),))
    label, rows = only_row(replace(state, results=(result,)))
    assert label.endswith("done, new · Worth a look") and next(iter(rows)).startswith("Worth a look: ")
    assert rows["Changes…"] == commands.OpenWindow("agents", "ses_1", view="changes")


@pytest.mark.parametrize(("sight", "retry"), [("stream", commands.Retry("ses_1")), ("log", None)])
def test_a_failed_turn_has_retry_where_it_can_be_prompted(sight, retry):
    assert only_row(play(instance(sight=sight), changed(turns.failed("ses_1", "Busy")))[0])[1].get("Retry") == retry


def test_a_held_prompt_is_told_of():
    state, _ = play(instance(), session(1, "Fix login", turns.started))
    label, rows = only_row(replace(state, held_prompts=(HeldPrompt("held_1", "ses_1", "Add a test", NOW),)))
    assert label.endswith("working · 1 prompt held") and "After this turn: Add a test" in rows


def test_a_busy_process_is_stopped_from_the_window_unless_it_is_in_trouble():
    state, _ = play(instance(), changed(turns.started("ses_1")))
    (entry,) = entries_of(state)
    assert commands.Stop("1") in [row.action for group in entry.groups() for row in group]
    assert not {commands.Stop("1"), commands.Restart("1")} & set(only_row(state)[1].values())
    assert commands.Stop("1") in only_row(play(observations.Probed("1", "unresponsive"), state=state)[0])[1].values()


def test_a_crash_names_its_task_and_a_restart_is_no_death():
    state, _ = play(instance(), session(1, "Fix login", turns.started), observations.Exited("1", KILLED))
    assert only_row(state)[0].startswith("✕ Fix login · api · killed (SIGKILL)")
    ended = replace(state.ended[0], restart_began=NOW, will_resume=True)
    state = replace(state, ended=(ended,), interrupted=(replace(state.interrupted[0], will_resume=True),))
    for each in (state, play(instance(2), state=state)[0]):
        label, rows = only_row(each)
        assert label == "► Fix login · api · restarting, will resume" and "Resume" not in rows
        assert (view_of(each, False).state, view_of(each, False).rows[0].label) == ("working", "1 restarting")


def test_the_plugin_is_a_button_until_it_is_installed():
    state, _ = play(instance(kind="tui", sight="log"), changed(asked(answerable=False)))
    assert only_row(state)[1]["Answer from the tray"] == commands.InstallPlugin()
    rows = only_row(state, installed=Installed(plugin=True))[1]
    assert commands.InstallPlugin() not in rows.values() and any("start this terminal again" in each for each in rows)


@pytest.mark.parametrize("has_desktop", [False, True])
def test_desktop_is_offered_only_if_it_is_installed(has_desktop):
    rows = launch_rows(["/work/shop"], has_desktop)
    assert ("Desktop" in str(rows)) == has_desktop and rows[-1].children[0].action == commands.OpenWindow("session")


@pytest.mark.parametrize(
    ("size", "scale", "turns", "room"),
    [((1280, 800), 1, 0, 6), ((1920, 1080), 1, 0, 11), ((2560, 1600), 2, 0, 6), ((1920, 1080), 1, 1, 15)],
)
@pytest.mark.only_on("linux")
def test_a_tall_screen_has_room_for_more_on_gnome(size, scale, turns, room):
    from opencode_tray.tray.icon.shells.gnome_room import room_in

    names, modes = (
        ("DP-1", "", "", ""),
        [("", *size, 60, 1, [], {"is-current": ("b", True)}), ("", 640, 480, 60, 1, [], {})],
    )
    assert room_in((1, [(names, modes, {})], [(0, 0, scale, turns, True, [names], {})], {})) == room


def test_money_has_one_form():
    assert list(map(money, (0, 0.0012, 0.0412, 1234.5))) == ["$0.00", "<$0.01", "$0.04", "$1,234.50"]


@pytest.mark.parametrize("sessions", [(), (session(1, "Port it"),)])
def test_an_editors_agent_leads_to_the_editor(sessions):
    (rows,) = listed(instance(kind="acp"), *sessions).values()
    assert [each for each in rows if each.startswith("Go to")] == ["Go to editor"]
