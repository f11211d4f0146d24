"""A teammate's messages, plan, tasks and changes. The files are real; what would change them is recorded."""

import time

import pytest

from opencode_tray.core.service import commands
from opencode_tray.core.state.messages import observations, outcomes
from opencode_tray.core.state.model import Member, Teammate
from opencode_tray.core.state.model.language_models import ModelChoice, ModelInfo
from opencode_tray.core.state.model.roles import ROLES
from opencode_tray.core.teams import inbox, models, review, roster, tasks
from opencode_tray.core.teams.work import ledger, noted
from opencode_tray.core.watch.lead_inboxes import LeadInboxes
from tests.support import turns
from tests.support.states import changed, instance
from tests.support.teams import kept_worktree, repository, write
from tests.support.transcripts import transcript

IVY, KEY, MARKUP = Teammate("docs", "ivy"), "member docs ivy", "<b>Bold</b> <img src=x> & so"


@pytest.fixture
def team(home, window):
    """Call it with what Ivy writes, to have the window hear of the files."""
    roster.create("docs", "", str(home.project()), "x")

    def tell(*texts, is_there=True, **member):
        for text in texts:
            inbox.append("docs", "team-lead", inbox.new_message("ivy", text))
        (inboxes := LeadInboxes()).read("docs")
        members = (Member(IVY, "tmux", "/work", "sleeping", **member),) * is_there
        trees = tuple(noted.latest_info(ledger.load(each.team, each.name)) for each in ledger.owners())
        window.play(observations.MembersRead(members, inboxes.known("docs"), trees))
        return inboxes.known("docs")

    return tell


def test_a_report_is_shown_whole_and_as_text_and_only_then_counts_as_seen(window, team):
    (mail,) = team(whole := f"{MARKUP} {'long ' * 9000}end")
    window.go_to("agents", KEY)
    window.see(whole)
    window.has_sent(commands.MarkMailSeen(IVY, mail.latest))


def test_messages_leave_out_what_an_earlier_teammate_of_that_name_wrote_and_was_told(window, team):
    earlier = {"timestamp": "2020-01-01T00:00:00.000Z"}
    inbox.append("docs", "ivy", inbox.new_message("team-lead", "An old task") | earlier)
    for text, is_read in (("An old report", True), ("Never read", False)):
        inbox.append("docs", "team-lead", inbox.new_message("ivy", text, read=is_read) | earlier)
    roster.add("docs", "ivy", "A new task", "/work", "tmux", plan_required=False)
    inbox.append("docs", "ivy", inbox.new_message("team-lead", "A new task"))
    team("A new report")
    window.go_to("agents", KEY)
    window.see("A new report")
    assert "A new task" in window.text() and "Never read" in window.text() and "An old" not in window.text()


def test_a_reply_is_not_seen_while_only_older_messages_are_shown(window, team, monkeypatch):
    (mail,) = team("An earlier report")
    window.play(observations.MailSeen(IVY, mail.latest))
    monkeypatch.setattr("tests.support.states.NOW", time.time() + 60)
    turn = changed(turns.started("ses_1"), turns.said("ses_1", "msg_1", "The tests fail"))
    window.play(instance(teammate=IVY), turn, changed(turns.finished("ses_1")))
    window.go_to("agents", KEY)
    window.see("The tests fail")
    window.has_sent(commands.MarkSeen("ses_1"))


def test_a_plan_is_sent_back_with_a_reason_and_a_newer_one_cannot_take_the_click(window, team):
    team("First plan", plans_from=0, plan_is_for_the_user=True)
    window.go_to("agents", KEY)
    window.see("First plan")
    approve = window.settled("Approve the plan")
    team("Second plan", plans_from=0, plan_is_for_the_user=True)
    assert not approve.isEnabled() or approve.is_settling()
    window.see("Second plan")
    window.type("Smaller", into="Reason for sending the plan back")
    window.click("Send back")
    window.until(lambda: commands.DecideOnPlan("docs", "ivy", False, "Smaller") in window.sent)


def test_a_sleeping_teammates_conversation_can_be_read(window, team):
    window.readings[commands.ReadTranscript("ses_1")] = transcript("ses_1", "Review it", "Looks **fine**")
    team(session="ses_1")
    window.go_to("agents", KEY)
    window.see("Looks fine")


@pytest.mark.parametrize(("member", "shown"), [({"plans_from": 0}, "# [One](hidden)"), ({}, "One")])
def test_a_report_is_rendered_but_a_plan_is_not(window, team, member, shown):
    team("# [One](hidden)", **member)
    window.go_to("agents", KEY)
    assert window.named("Message from ivy").toPlainText() == shown


def test_the_tasks_are_listed(window, team):
    tasks.create("docs", MARKUP, "", "", None)
    team()
    window.go_to("agents", KEY)
    window.view("Tasks")
    window.see(f"1. {MARKUP} · pending")


def test_messages_are_a_chat_that_shows_the_newest_but_leaves_a_reader_in_peace(window, team):
    from PySide6.QtWidgets import QScrollArea

    from opencode_tray.tray.window.team.messages import Messages

    inbox.append("docs", "ivy", inbox.marked(inbox.new_message("team-lead", "Please do"), by_the_user=True))
    team(*(f"Report {number}\n\nand\n\nmore" for number in range(12)))
    window.go_to("agents", KEY)
    window.until(lambda: window.sent)
    assert window.text().index("You · ") < window.text().index("Report 0") < window.text().index("Report 11")
    bar = window.frame.findChild(Messages).findChild(QScrollArea).verticalScrollBar()
    assert bar.value() > bar.maximum() / 2 > 0
    bar.triggerAction(bar.SliderAction.SliderToMinimum)
    (mail,) = team("The last word")
    window.see("The last word")
    assert not window.frame.findChild(Messages).has_shown(mail) and bar.value() == 0
    window.until(lambda: bar.setValue(bar.maximum()) or commands.MarkMailSeen(IVY, mail.latest) in window.sent)


def test_kept_work_is_merged_as_it_was_shown_or_discarded_after_a_question(home, window, team):
    write(kept_worktree(repository(home.project())), {"page.html": MARKUP})
    seen = review.read_changes("docs", "ivy", False).review
    team(is_there=False)
    window.answer = lambda command: outcomes.MergeConflict("docs", "ivy", "main", ("page.html",))
    window.go_to("agents", KEY)
    window.see(f"+{MARKUP}")
    window.click("Merge…")
    assert "Merge and finish" not in window.buttons()
    window.click("Merge")
    window.see("conflicts with main in page.html")
    window.choose("More steps", "Discard…")
    window.see("to the trash, with 1 file, +1 −0")
    window.click("Move to the trash")
    window.has_sent(
        commands.MergeWork("docs", "ivy", seen),
        commands.DiscardWork("docs", "ivy", seen),
    )


def test_a_hook_that_refuses_is_quoted_and_can_be_skipped(home, window, team):
    write(kept_worktree(repository(home.project())), {"page.html": ""})
    seen = review.read_changes("docs", "ivy", False).review
    team(is_there=False)
    window.answer = lambda command: outcomes.HookRefused("docs", "ivy", "pre-commit", MARKUP)
    window.go_to("agents", KEY)
    window.click("Merge…")
    window.click("Merge")
    window.see(MARKUP)
    window.click("Merge without hooks")
    window.has_sent(*(commands.MergeWork("docs", "ivy", seen, runs_hooks) for runs_hooks in (True, False)))


def test_the_trash_lists_a_worktree_restores_it_and_is_emptied_only_after_a_question(home, window, team):
    kept_worktree(repository(home.project()))
    review.discard("docs", "ivy")
    (entry,) = review.read_the_trash().entries
    window.answer = lambda command: outcomes.TrashEmptied(1, 0)
    window.go_to("trash")
    window.see("Fix the login · ivy · team docs · api · discarded")
    window.click("Restore")
    window.click("Empty the trash…")
    window.see("This deletes 1 worktree")
    window.click("Delete for good")
    window.has_sent(commands.RestoreWork("docs", "ivy", entry.id), commands.EmptyTrash((entry.id,)))


def test_the_models_of_last_time_are_offered_at_once(window):
    models.remember([ModelInfo(ModelChoice("loop", "mini"), "Mini", 0, 0, (), (), (), 0, True)])
    window.go_to("teammate")
    window.until(lambda: window.named("Model").findText("loop/mini") > 0)


def test_a_role_from_the_menu_fills_the_form_shows_its_task_and_starts_nothing(window):
    window.go_to("teammate", "/work/shop", role="implementer")
    assert [window.named(each).currentText() for each in ("Project", "Role")] == ["/work/shop", "implementer"]
    assert window.named("Prompt").placeholderText() == ROLES["implementer"].default_task
    assert not any(isinstance(each, commands.Spawn) for each in window.sent)
