import contextlib
import copy
import graphlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.base.errors import BadInput
from opencode_tray.core.teams import inbox, messages, roster, task_graph, tasks
from opencode_tray.core.teams.task_graph import Change

_ids = st.sampled_from("12345")
_changes = st.builds(
    Change,
    status=st.sampled_from([None, None, "pending", "in_progress", "completed", "deleted"]),
    owner=st.sampled_from([None, "", "alice", "bob"]),
    add_blocks=st.lists(_ids, max_size=1),
    add_blocked_by=st.lists(_ids, max_size=1),
)


@given(st.lists(st.tuples(_ids, _changes, st.sampled_from(["team-lead", "alice", "bob"])), min_size=5, max_size=40))
def test_the_graph_keeps_its_rules(steps):
    graph = {key: {"id": key, "status": "pending", "blocks": [], "blockedBy": []} for key in "12345"}
    order = ["pending", "in_progress", "completed"]
    for key, change, actor in steps:
        before, trial = graph, copy.deepcopy(graph)
        with contextlib.suppress(BadInput):
            task_graph.apply(trial, key, change, actor)
            graph = trial
        graphlib.TopologicalSorter({key: task["blocks"] for key, task in graph.items()}).prepare()  # raises on a cycle
        for key, task in graph.items():
            assert order.index(task["status"]) >= order.index(before[key]["status"])
            assert task["status"] == before[key]["status"] or not task["blockedBy"]
            blockers = {k for k, each in graph.items() if key in each["blocks"] and each["status"] != "completed"}
            assert sorted(task["blockedBy"]) == sorted(blockers) and set(task["blocks"]) <= set(graph)
            assert actor in ("team-lead", before[key].get("owner", actor)) or task["owner"] == before[key]["owner"]


@pytest.fixture
def team():
    roster.create("docs", "", "/work", "session")
    for name in ("alice", "bob"):
        roster.add("docs", name, "Hello", "/work", "tmux", False)
    return [tasks.create("docs", subject, "", "", None)["id"] for subject in ("Build", "Test")]


def test_a_deleted_tasks_id_is_not_used_again(team):
    tasks.update("docs", "2", Change(status="deleted"), "team-lead")
    assert tasks.create("docs", "Ship", "", "", None)["id"] == "3"


def test_a_refused_change_writes_nothing(team):
    before = tasks.read_all("docs")
    with pytest.raises(BadInput, match="cycle"):
        tasks.update("docs", "1", Change(subject="New", add_blocks=["2"], add_blocked_by=["2"]), "team-lead")
    assert tasks.read_all("docs") == before


def test_owners_hear_of_an_assignment_and_of_being_set_free(team):
    messages.update_task("docs", "2", Change(owner="bob", add_blocked_by=["1"]), "team-lead")
    messages.update_task("docs", "1", Change(owner="alice", status="completed"), "alice")
    assignment, freed = inbox.read("docs", "bob")
    assert (
        assignment["text"].startswith('{"type":"task_assignment","taskId":"2"') and "no longer blocked" in freed["text"]
    )
    assert inbox.read("docs", "alice", unread_only=True) == []


def test_a_member_that_leaves_gives_back_its_unfinished_tasks(team):
    tasks.update("docs", "1", Change(owner="alice", status="completed"), "alice")
    tasks.update("docs", "2", Change(owner="alice", status="in_progress"), "alice")
    tasks.release("docs", "alice")
    assert [(task["status"], task.get("owner")) for task in tasks.read_all("docs").values()] == [
        ("completed", None),
        ("pending", None),
    ]
