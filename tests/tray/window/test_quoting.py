"""Sentences that the window shares with the command line, and the commands in them."""

import ast
from pathlib import Path

import pytest

from opencode_tray.core.base import errors
from opencode_tray.core.base.checks import Check
from opencode_tray.core.state.model.standing import Run
from opencode_tray.core.state.model.worth_a_look import RiskyCall
from opencode_tray.core.wording.standing import run_sentence
from opencode_tray.tray.window.quoting import with_quotes
from tests.support import turns
from tests.support.states import NOW, changed, instance


@pytest.mark.parametrize("command", ["npm test", "echo `date`", "cd `git root` && make", "`which make`"])
def test_a_command_is_put_in_quotes_and_keeps_its_own_backticks(command):
    shown = with_quotes(run_sentence(Run("check", command, "failed", 1, 2, "")))
    assert shown == with_quotes(shown) == f"The check “{command}” failed with exit code 1."


def test_a_check_of_under_a_second_has_not_passed_in_no_time():
    assert run_sentence(Run("check", "true", "passed", 0, 0.2, "")) == "The check `true` passed in 1 s."


def test_no_error_of_ours_keeps_a_backtick():
    def text_of(node):
        return "".join(
            each.value if isinstance(each, ast.Constant) else "X" for each in getattr(node, "values", [node])
        )

    trees = (ast.parse(each.read_bytes()) for each in Path(errors.__file__).parents[1].rglob("*.py"))
    raised = [each.exc for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Raise)]
    messages = [text_of(it) for each in raised for it in getattr(each, "args", ()) if "`" in ast.unparse(it)]
    assert len(messages) > 40 and not [each for each in messages if "`" in with_quotes(each)]


def test_the_window_quotes_our_commands_and_leaves_an_agents_as_it_is(window):
    def fail():
        raise errors.TrayError("Run `tmux ls`.")

    window.checks = lambda: [Check("Plugin", lambda: "Run `plugin install`."), Check("tmux", fail)]
    window.go_to("settings")
    (tabs := window.named("Kind of setting")).setCurrentIndex(tabs.count() - 1)
    window.see("Run “plugin install”.")
    window.see("Run “tmux ls”.")
    call = RiskyCall("discard_changes", "bash: git checkout -- `ls`", "c1", NOW + 1)
    window.play(instance(), changed(turns.started("ses_1"), turns.doing("ses_1", risky=(call,))))
    window.go_to("agents", "ses_1")
    window.see("Discarded uncommitted changes: git checkout -- `ls`")
