import pytest
from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.opencode import command_line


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
