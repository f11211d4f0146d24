"""OpenCode's log: its lines, and whose they are."""

import json

from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.opencode import logfile
from opencode_tray.core.opencode.v1.log_runs import Run, match_runs


@given(st.text(), st.text())
def test_a_quoted_log_value_comes_back_whole_and_cannot_pose_as_a_field(title, folder):
    line = f"timestamp=x run=real title={json.dumps(title + ' run=fake')} directory={json.dumps(folder)} run=late"
    assert logfile.parse(line.encode()) == {
        "timestamp": "x",
        "run": "real",
        "title": f"{title} run=fake",
        "directory": folder,
    }


_log_words = st.sampled_from(
    [
        *(
            f"message={word}"
            for word in ("loop", "process", "asking", "created", "cancel", "replied", '"exiting loop"')
        ),
        *("session.id=ses_1", "id=ses_1", "id=per_1", "level=ERROR", "permission=bash", "parentID=ses_1"),
        *('patterns="[1]"', "patterns=7", 'patterns="{', 'message="creating instance"'),
    ]
)


@given(st.lists(st.lists(_log_words | st.text(max_size=5), max_size=5), max_size=20))
def test_a_late_reader_of_any_log_reaches_the_same_busy_sessions(lines):
    run = Run()
    for number, words in enumerate(lines):
        run.read(logfile.parse(" ".join(["timestamp=x", *words]).encode()), number == 0)
    late = Run()
    late.apply(run.summary())
    assert [(s.id, s.requests) for s in late.sessions.values() if s.is_active] == [
        (s.id, s.requests) for s in run.sessions.values() if s.is_active
    ]


def test_runs_are_matched_by_folder_and_start_and_never_guessed():
    runs = {"a": Run(1004, "/api"), "b": Run(1024, "/api"), "web": Run(1005, "/web"), "over": Run(1003, "/web", True)}
    assert match_runs({"one": ("/api", 1000), "two": ("/api", 1020), "w": ("/web", 1000)}, runs) == {
        "one": "a",
        "two": "b",
        "w": "web",
    }
    assert match_runs({"one": ("/api", 1000), "two": ("/api", 1001)}, runs) == {}
    assert match_runs({"one": ("/web", 1000), "two": ("/web", 1001)}, runs) == {}
    assert match_runs({"late": ("/api", 2000), "early": ("/web", 10)}, runs) == {}
