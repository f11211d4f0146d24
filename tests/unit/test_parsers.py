"""The parsers that we wrote: command lines, OpenCode's log and the event streams."""

import contextlib
import itertools
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.base.redact import redact
from opencode_tray.core.opencode import command_line, logfile
from opencode_tray.core.opencode.lines import server_events
from opencode_tray.core.opencode.v1 import events as v1_events
from opencode_tray.core.opencode.v1.log_runs import Run, match_runs
from opencode_tray.core.opencode.v2 import events as v2_events
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state.views import status_document
from opencode_tray.tray.icon.menu.build import view_of
from tests.support.states import instance, play


@pytest.mark.parametrize(
    ("typed", "kind"),
    [
        ("", "tui"),
        ("~/code/serve-it -c", "tui"),
        ("--prompt serve", "tui"),
        ("--agent run --port 4096", "tui"),
        ("--log-level DEBUG serve --port=1", "serve"),
        ("run -- --help", "run"),
        ("web", "web"),
        ("acp", "acp"),
        ("attach http://localhost:4096", None),
        ("run --attach http://localhost:4096 hi", None),
        ("--server=http://localhost:1", None),
        ("serve --help", None),
        ("models", None),
        ("service start", None),
    ],
)
def test_the_kind_of_a_command_line(typed, kind):
    assert command_line.parse(typed.split()).kind == kind


_arguments = st.sampled_from(["serve", "run", "--port", "--prompt", "-c", "--model=a=b", "1", "--", "-"]) | st.text(
    max_size=4
)


@given(st.lists(_arguments, max_size=6), st.text())
def test_a_prompt_never_changes_what_a_command_line_is(arguments, prompt):
    parsed = command_line.parse(arguments)
    with_prompt = command_line.parse(["--prompt", prompt, *arguments])
    assert (with_prompt.kind, with_prompt.words) == (parsed.kind, parsed.words)
    assert command_line.parse([*parsed.without("--port")]).value("--model") == parsed.value("--model")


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


@given(st.lists(st.binary(min_size=1, max_size=40).filter(lambda data: not set(data) & set(b"\r\n"))), st.data())
def test_events_survive_any_chunking_and_only_the_oversized_are_dropped(payloads, data):
    end = data.draw(st.sampled_from([b"\n", b"\r\n"]))
    stream = b"".join(b": note" + end + b"data: " + payload + end + end for payload in payloads)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=10)))
    chunks = [stream[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(stream)])]
    read = list(server_events(chunks, limit=30))
    assert len(read) == len(payloads)
    for event, payload in zip(read, payloads, strict=True):
        assert event == payload if len(payload) < 24 else event in (None, payload if len(payload) == 24 else None)


@pytest.mark.parametrize("chunk", [b"x" * 65536, b"data: " + b"x" * 65000 + b"\n"], ids=["line", "event"])
def test_an_endless_event_is_not_kept(chunk):
    tracemalloc.start()
    assert list(server_events(itertools.repeat(chunk, 1000), limit=2**20)) == [None]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20


_FIELDS = "sessionID id status type next error data name message info title parentID part form fields key at"
_FIELDS += " permission action patterns resources metadata command questions question options label cost files"
_json = st.recursive(
    st.sampled_from(["ses_1", "busy", "retry", "text", "bash", "", None, True, 1, -1e300, 1e300]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_FIELDS.split()), inner, max_size=4),
    max_leaves=8,
)
_TYPES = "session.status session.error session.updated permission.asked question.asked message.part.updated"
_TYPES += " session.execution.failed session.retry.scheduled session.renamed form.created form.replied"
_SOUND = {"id": "per_1", "sessionID": "ses_1", "action": "shell"}


@given(st.sampled_from(_TYPES.split()), st.dictionaries(st.sampled_from(_FIELDS.split()), _json, max_size=3))
def test_any_event_is_refused_or_becomes_something_that_can_be_shown(kind, fields):
    about = {**_SOUND, **fields}
    for adapter, event in (
        (v1_events, {"payload": {"type": kind, "properties": about}}),
        (v2_events, {"type": kind, "data": about}),
    ):
        changes = ()
        with contextlib.suppress(ValueError):
            changes = adapter.translate(json.dumps(event).encode()).changes
        state, _ = play(instance(), seen.SessionsChanged("1", tuple(changes)))
        assert view_of(state, False).state == json.loads(json.dumps(status_document(state)))["state"]


@pytest.mark.parametrize("moment", [1e300, -1e300, 1e15])
def test_a_retry_at_an_impossible_time_is_still_a_retry(moment):
    event = {"type": "session.retry.scheduled", "data": {"sessionID": "ses_1", "at": moment}}
    changes = v2_events.translate(json.dumps(event).encode()).changes
    assert play(instance(), seen.SessionsChanged("1", tuple(changes)))[1][0].event == "SessionRetrying"


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer SECRETSECRET",
        "https://user:SECRETSECRET@host/path",
        '{"apiKey":"SECRETSECRET"}',
        'config="{\\"password\\":\\"SECRETSECRET\\"}"',
        "OPENAI_API_KEY=SECRETSECRET npm test",
        "mysql --password SECRETSECRET",
        "server password SECRETSECRET",
        "using sk-ant-SECRETSECRETSECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRETSECRET\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_taken_out(line):
    assert "SECRET" not in redact(line)
