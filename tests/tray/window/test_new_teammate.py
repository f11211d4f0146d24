"""The New teammate form's worktree: its switch, the project's commands, and a set-up that fails."""

import pytest
from msgspec.structs import replace

from opencode_tray.core.service import commands
from opencode_tray.core.state.messages import outcomes
from opencode_tray.core.state.model.standing import Run
from opencode_tray.core.teams.work import project
from tests.support.teams import commit, repository

FAILURE = outcomes.SetupFailed("api", "ivy", Run("setup", "npm ci", "failed", 1, 2, "npm error <b>404</b>"))


@pytest.fixture
def api(home, window):
    window.does_for_real, window.answer = commands.SaveProject, lambda _command: FAILURE
    commit(folder := repository(home.project()), {"package-lock.json": "{}"})
    return str(folder)


def start(window):
    """Start it, and return what was saved for the project, and the order."""
    window.sent.clear()
    window.click("Start teammate")
    window.until(lambda: window.sent and isinstance(window.sent[-1], commands.Spawn))
    window.see("npm error <b>404</b>")
    return window.sent[:-1], window.sent[-1].order


def test_the_switch_follows_the_role_and_the_project_and_is_in_view_in_the_smallest_window(home, window, api):
    window.frame.setFixedSize(640, 540)
    window.go_to("teammate", api, role="implementer")
    switch = window.named("In a git worktree of its own")
    assert switch.isChecked() and switch.visibleRegion().boundingRect().size() == switch.size()
    window.named("Role").setCurrentText("reviewer")
    assert not switch.isChecked()
    window.go_to("teammate", str(home.project("plain")), role="tester")
    assert not start(window)[1].worktree and not switch.isEnabled()


def test_the_lock_files_commands_are_saved_only_once_accepted_and_only_for_that_project(home, window, api):
    window.go_to("teammate", api, role="implementer")
    window.type("Fix it", into="Prompt")
    window.see("suggests “npm ci” to set up")
    saved, order = start(window)
    assert not saved and order.worktree and window.named("Prompt").toPlainText() == "Fix it"
    window.click("Use these")
    window.go_to("teammate", str(repository(home.project("web"))))
    assert not start(window)[0]
    window.go_to("teammate", api)
    window.type("npm ci --offline", into="Set-up")
    window.click("Use these")
    window.named("Start from").setCurrentText("main~1")
    saved, order = start(window)
    assert saved == [commands.SaveProject(api, "npm ci --offline", "npm test")] and order.base == "main~1"
    assert not start(window)[0] and "Use these" not in window.buttons()


def test_a_masked_command_is_never_saved_over_the_real_one(window, api):
    project.save(api, "NPM_TOKEN=sk-abcdefghij0123456789abcdefghij npm ci", "npm test")
    window.go_to("teammate", api, role="implementer")
    window.until(lambda: "[redacted]" in window.named("Set-up").text())
    window.named("Check").setText("npm run lint")
    assert start(window)[0] == [commands.SaveProject(api, None, "npm run lint")]
    window.named("Set-up").setText(f"{window.named('Set-up').text()} --silent")
    window.click("Start teammate")
    window.see("The set-up has a secret that is hidden here")


@pytest.mark.only_on("linux", "darwin")
def test_a_set_up_shows_its_progress_and_is_cancelled_before_any_turn(window, api, model, opencode1):
    window.does_for_real = commands.SaveProject | commands.Spawn | commands.CancelJob
    window.go_to("teammate", api, role="implementer")
    window.named("Shown in").setCurrentText("headless")
    window.type("Fix it", into="Prompt")
    window.type("echo $((6 * 7)) packages; sleep 600", into="Set-up")
    window.click("Start teammate")
    window.see("42 packages")
    window.type(" too", into="Prompt")
    window.click("Start teammate")
    window.see("still starting")
    window.click("Cancel")
    window.see("was cancelled")
    assert window.named("Prompt").toPlainText().count("Fix it") and not model.turns and "Cancel" not in window.buttons()


@pytest.mark.parametrize("size", [(640, 540), (1120, 700)])
def test_the_command_of_a_failed_set_up_is_in_view_above_its_output(window, api, size):
    window.answer = lambda _command: replace(FAILURE, run=replace(FAILURE.run, output=f"{FAILURE.run.output}\n" * 20))
    window.frame.setFixedSize(*size)
    window.go_to("teammate", api, role="implementer")
    window.click("Use these")
    start(window)
    field = window.named("Set-up")
    window.until(lambda: not window.link.unfinished and field.visibleRegion().boundingRect().size() == field.size())
