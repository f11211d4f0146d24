"""Usage, New session, New teammate, Settings and the welcome."""

from tests.support import window as _needs_qt  # noqa: F401

# isort: split
import threading

from PySide6.QtWidgets import QWidget

from opencode_tray.core.base import config, paths
from opencode_tray.core.base.checks import Check, Remedy, require
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.base.settings import Settings
from opencode_tray.core.opencode.v1 import plugin
from opencode_tray.core.service import commands
from opencode_tray.core.state.messages import observations, outcomes
from opencode_tray.core.state.model.grants import Grant
from opencode_tray.core.state.model.roles import ROLES
from opencode_tray.core.system.host import host
from opencode_tray.core.system.macos import notification_permission
from opencode_tray.core.wording.settings import TABS
from tests.support import showcase
from tests.support.ledgers import Ledger


def test_usage_has_its_figures_as_text_and_never_shows_what_it_cannot_read_as_none(window):
    window.go_to("usage")
    window.see("No use in the last 30 days")
    showcase.afternoon()
    window.press("Left")
    window.named("Today: $4.72")
    window.see("api · $")
    assert window.named("Usage by day").accessibleDescription().endswith(": $4.72")
    Ledger("opencode-beta.db").sql.executescript("CREATE TABLE message_v9 (id)")
    window.press("Right")
    window.see("a schema that we do not know")
    assert "$" not in window.text()


def test_a_teammate_needs_only_a_prompt_which_a_failure_keeps(home, window):
    def refuse(_command):
        raise TrayError("OpenCode lists no model.")

    window.answer = refuse
    window.play(observations.ProjectUsed(str(home.project())))
    window.go_to("teammate")
    window.type("Say hello")
    window.send_it()
    window.see("OpenCode lists no model.")
    (order,) = [each.order for each in window.sent]
    assert (order.name, order.prompt, order.directory) == ("say-hello", "Say hello", str(home.project()))
    assert window.named("Prompt").toPlainText() == "Say hello"

    window.named("Prompt").clear()
    window.named("Role").setCurrentText("tester")
    window.answer = lambda command: outcomes.Spawned("default", "tester", "headless", 1, "", "", "ses_1", None, None)
    window.click("Start teammate")
    window.until((paths.state_dir() / "new-teammate.json").exists)
    assert (window.sent[1].order.name, window.sent[1].order.prompt) == ("tester", ROLES["tester"].default_task)


def test_a_session_needs_a_prompt_and_its_draft_outlasts_a_failure_and_the_window(window):
    def refuse(_command):
        raise TrayError("No such folder.")

    window.answer = refuse
    window.play(observations.ProjectUsed("/work/api"))
    window.go_to("session")
    window.send_it()
    window.see("Write what it should do.")
    window.type("Say hello")
    window.named("Model").setCurrentText("mock/mini")
    window.send_it()
    window.see("No such folder.")
    window.has_sent(first := commands.StartSession("/work/api", "Say hello", "mock/mini"))

    window.frame.close()
    window.play(observations.ProjectUsed("/work/web"))
    window.open()
    window.go_to("session")
    window.answer = lambda command: outcomes.SessionStarted("ses_1")
    prompt = window.named("Prompt")
    window.send_it()
    window.has_sent(first, first)
    window.until(lambda: window.named("Pages").current() == "agents")
    assert prompt.toPlainText() == ""


def test_a_session_starts_once_and_does_not_take_away_the_next_prompt(window):
    may_answer = threading.Event()
    window.answer = lambda command: may_answer.wait(60) and outcomes.SessionStarted("ses_1")
    window.go_to("session", "/work/api")
    window.type("First")
    window.send_it()
    window.send_it()
    window.type("Second")
    may_answer.set()
    window.see("The session has started.")
    window.has_sent(commands.StartSession("/work/api", "First"))
    assert window.named("Prompt").toPlainText() == "Second"


def test_every_setting_is_on_the_page_once():
    shown = [(each.section, each.key) for groups in TABS.values() for group in groups.values() for each in group]
    assert sorted(shown) == sorted(config.values_of(Settings()))


def to_the_tab(window, name):
    window.go_to("settings")
    window.see("config.toml")
    window.named("Kind of setting").setCurrentIndex(window.tabs().index(name))


def test_saving_changes_only_what_was_changed_and_hides_passwords(window):
    before = '# Mine\n[opencode]\nurls = ["http://me:hunter2@one:1"]\nhealth_port = 0  # off\nlater = 1\n'
    paths.config_file().write_text(before)
    to_the_tab(window, "Advanced")
    window.see("unknown key opencode.later")
    assert "hunter2" not in window.text()
    window.named("Further servers").appendPlainText("two:2")
    window.type("x", "Port to look at on this machine")
    window.click("Save")
    window.see("must be a whole number from 0 to 65535")
    assert paths.config_file().read_text() == before
    window.named("Port to look at on this machine").setText("7")
    window.click("Save")
    window.see("Saved")
    assert paths.config_file().read_text() == before.replace("0  #", "7  #").replace('1"]', '1", "http://two:2"]')
    assert "Save" not in window.buttons()


def test_two_passwords_that_are_shown_alike_are_each_saved_as_they_were(home, window):
    words = ["notify", "--token", "first", "--secret", "second"]
    home.configure(hook={"command": words})
    to_the_tab(window, "Advanced")
    field = window.named("Program to run for each event")
    assert field.toPlainText().count("[redacted]") == 2
    field.appendPlainText("-v")
    window.click("Save")
    window.see("Saved")
    assert config.load()[0].hook.command == (*words, "-v")


def test_a_file_that_has_changed_is_not_overwritten_and_the_edit_is_kept(home, window):
    to_the_tab(window, "Guards")
    window.click("Restart it")
    home.configure(sessions={"loop_repeats": 5})
    theirs = paths.config_file().read_text()
    window.click("Save")
    window.see("has changed meanwhile")
    window.until(lambda: window.named("Repeats that make a loop").text() == "5")
    assert paths.config_file().read_text() == theirs
    assert not window.frame.close()
    window.click("Save")
    window.see("Saved")
    assert (config.load()[0].recovery.auto_restart, config.load()[0].sessions.loop_repeats) == (True, 5)


def test_a_permanent_grant_is_listed_and_revoked(window):
    kept, wide = Grant("1", "7", "/work/api", "edit", "*"), Grant("2", "7", "/work/api", "shell", "python3 *")

    def revoke(_command):
        window.grants = (kept,)
        return outcomes.GrantRevoked()

    window.grants, window.answer = (wide, kept), revoke
    to_the_tab(window, "Grants")
    window.see("shell · python3 * · /work/api")
    listed = window.named("Permanent grants")
    listed.setCurrentIndex(listed.model().index(1))
    window.click("Revoke")
    window.has_sent(commands.RevokeGrant("7", "2"))
    window.until(lambda: listed.items == [kept])
    assert not window.named("Revoke").isEnabled()


def test_a_failed_check_has_a_button_for_its_remedy(window):
    window.checks = lambda: [
        Check(
            "Plugin",
            lambda: require(plugin.is_installed(), "it is there", "Not installed."),
            remedy=Remedy("Install it", "install_plugin"),
        )
    ]
    to_the_tab(window, "Checks")
    window.click("Install it")
    window.see("it is there")
    assert "Install it" not in window.buttons()


def test_on_a_mac_the_welcome_follows_the_answer_about_notifications(window, monkeypatch):
    window.close()
    monkeypatch.setattr(host, "name", "macos")
    window.checks = list
    window.open()
    window.go_to("welcome")
    window.see("choose Allow")
    notification_permission.record("denied")
    window.see("Allow OpenCode Tray in System Settings, Notifications.")
    window.click("Open System Settings")
    window.has_sent(commands.OpenPlace(notification_permission.check().remedy.target))
    notification_permission.record("allowed")
    window.see("✓ Allowed")
    assert "Open System Settings" not in window.buttons()


def test_the_welcome_says_what_to_install_and_sets_up_in_a_click(window):
    remedy = Remedy("Get the extension", "open", "https://example.invalid")
    window.checks = lambda: [
        Check("Panel", lambda: require(False, "", "There is no tray."), remedy=remedy, is_about_the_icon=True)
    ]
    window.go_to("welcome")
    window.see("There is no tray.")
    assert "Installed" not in window.text()
    window.click("Answer from the tray: Install")
    window.see("✓ Installed")
    assert plugin.is_installed()
    window.click("Answer from the tray: Remove")
    window.until(lambda: "Installed" not in window.text())
    assert not plugin.is_installed()
    window.click("Get the extension")
    window.has_sent(commands.OpenPlace("https://example.invalid"))


def test_start_at_login_is_read_again_when_the_window_gets_the_focus(window):
    window.readings[commands.ReadSetUp()] = True, False
    window.go_to("settings")
    window.named("Start at login: Turn off")
    window.bot.addWidget(another := QWidget())
    another.show()
    another.activateWindow()
    window.until(another.isActiveWindow)
    window.readings[commands.ReadSetUp()] = False, False
    window.frame.activateWindow()
    window.named("Start at login: Turn on")
