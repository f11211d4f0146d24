"""Changes, on real worktrees: comments, a second look, the check, and each way of landing."""

import os

import pytest

pytest.importorskip("PySide6.QtWidgets", exc_type=ImportError, reason="install libegl1 and libgl1")

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QAbstractButton

from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.service import commands
from opencode_tray.core.service.storage import history
from opencode_tray.core.state.model import events
from opencode_tray.core.state.model.work_review import LineComment
from opencode_tray.core.teams import inbox, review
from opencode_tray.core.teams.work import last_review, ledger, project
from opencode_tray.tray.window import left_behind
from opencode_tray.tray.window.agents import listing
from opencode_tray.tray.window.team import last_look
from tests.support.teams import commit, git, script, write
from tests.tray.window.work import Work


@pytest.fixture
def work(home, window):
    return Work(home, window)


def main_button(window):
    return [each.text() for each in window.visible(QAbstractButton) if each.property("look") == "primary"]


def test_comments_outlast_the_window_a_failure_and_a_moved_line_and_go_as_one_message(window, work):
    ivy = work.add("ivy", {"app.py": "one\n2\nthree\n"})
    work.add("bob", {"notes.txt": "bob\n"})
    work.show()
    window.click_the_number_of("+2")
    window.type("Spell it")
    work.show("bob")
    window.see("+bob")
    assert "Spell it" not in window.text() and main_button(window) == ["Merge…"]
    window.close()
    window.open()
    work.show()
    diff, cursor = window.cursor_on("-two")
    diff.setFocus()
    diff.setTextCursor(cursor)
    window.press("Return")
    window.type("Keep this")
    window.press("Escape")
    window.click_the_number_of(" three")
    window.type("Never mind")
    window.click("Remove")

    write(ivy, {"app.py": "zero\none\n2\nthree\n"})
    work.tell()
    window.see("+zero")
    window.click_the_number_of("+2")
    window.type(" out")
    window.send_it()
    answer, window.answer = window.answer, lambda _command: (_ for _ in ()).throw(TrayError("The disk is full."))
    window.click("Send 2 comments")
    window.see("The disk is full.")
    window.answer = answer
    window.click("Send 2 comments")
    window.until(lambda: main_button(window) == ["Merge…"])
    comments = LineComment("app.py", 2, "Keep this", "two", True), LineComment("app.py", 3, "Spell it out", "2")
    seen = review.read_changes("docs", "ivy", False).review
    assert window.sent == [commands.SendComments("docs", "ivy", comments, seen)] * 2


def test_a_comment_follows_its_line_while_it_is_written_and_takes_no_others_place(window, work):
    ivy = work.add("ivy", {"new.py": "same\nsame\nlast\n"})
    work.show()
    window.see("+last")
    for number in (1, 2):
        window.named("The changes").comment_asked.emit(LineComment("new.py", number, "", "same"))
        window.type(f"On {number}")
    window.click_the_number_of("+last")
    window.type("Why")
    write(ivy, {"new.py": "same\nlast\n"})
    work.tell()
    window.see("new.py:2 · last")
    window.type(" this?")
    window.click("Done")
    shown = [(each.line, each.text) for each in window.named("Comments").items]
    assert shown == [(1, "On 1"), (2, "On 2"), (2, "Why this?")]


def test_a_look_counts_once_the_end_was_shown_and_the_next_has_a_baseline_that_holds_still(window, work, monkeypatch):
    def last():
        return last_review.last(ledger.require("docs", "ivy"))

    monkeypatch.setattr(last_look, "_READING_MS", 0)
    lines = "".join(f"line {number}\n" for number in range(200))
    ivy = work.add("ivy", {"long.txt": lines})
    work.show()
    diff, _ = window.cursor_on("+line 0")
    window.settled("Merge…").repaint()
    window.until(lambda: not (window.link.unfinished or diff.findChild(last_look.LookWatcher)._timer.isActive()))
    assert last() is None
    diff.setFocus()
    window.chord("Ctrl+End")
    window.until(last)
    first = last()
    assert "Since your last look" not in window.tabs()

    write(ivy, {"second.txt": "second\n"})
    work.tell()
    window.named("Which changes").setCurrentIndex(1)
    window.until(lambda: last() != first)
    assert "+second" in window.text() and "+line 0" not in window.text()
    write(ivy, {"third.txt": "third\n"})
    work.tell()
    window.see("+third")
    assert "+second" in window.text() and "+line 0" not in window.text()


@pytest.mark.only_on("linux", "darwin")
def test_a_check_is_cancelled_or_stops_the_merge_and_is_skipped_only_by_a_second_choice(home, window, work):
    check = f"echo Collecting; until test -e '{home.path}/go'; do sleep 0.05; done; echo 1 has FAILED; false"
    project.save(str(work.project), "", check)
    work.add("ivy", {"new.py": "new\n"})
    inbox.append("docs", "team-lead", inbox.new_message("ivy", "Add the new module"))
    work.show()
    window.click("Check")
    work.see("Checking · ")
    window.view("Messages")
    window.click("Cancel")
    work.see("was cancelled")

    write(home.path, {"go": ""})
    work.show()
    window.click("Merge…")
    assert window.named("Message").toPlainText() == "Add the new module"
    window.click("Merge and finish")
    work.see("1 has FAILED")
    work.see("Nothing was merged.")
    assert window.sent[-1].message == "" and main_button(window) == ["Send to ivy"] and "Merge…" not in window.buttons()
    window.click("Send to ivy")
    window.until(lambda: window.sent[-1] == commands.HandBackFailedCheck("docs", "ivy"))

    window.choose("More steps", "Merge without the check…")
    window.named("Message").setPlainText("My own words")
    window.click("Back")
    window.choose("More steps", "Merge without the check…")
    window.click("Squash")
    window.close()
    window.open()
    work.show()
    window.choose("More steps", "Merge without the check…")
    window.click("Merge")
    work.see("Everything is merged")
    assert git(work.project, "log", "--format=%s") == "My own words\nA change" and window.sent[-1].squashes
    window.until(lambda: main_button(window) == ["Shut ivy down"])


def test_the_form_for_a_merge_closes_when_the_work_changes(window, work):
    tree = work.add("ivy", {"new.py": "new\n"})
    work.show()
    window.click("Merge…")
    window.named("Message").setPlainText("My own words")
    write(tree, {"unseen.py": "more\n"})
    work.tell()
    work.see("has just changed")
    assert "Merge and finish" not in window.buttons()
    window.click("Merge…")
    assert window.named("Message").toPlainText() == "My own words"


def test_a_failure_is_told_if_the_user_has_left_and_nothing_is_said_of_a_namesake(window, work, monkeypatch):
    def stopped():
        return [each.text for each in history.read() if isinstance(each, events.WorkStopped)]

    project.save(str(work.project), "", "echo 1 has FAILED&& exit 1")
    work.add("ivy", {"new.py": "new\n"})
    work.show()
    monkeypatch.setattr(left_behind, "is_in_front", lambda: False)
    window.click("Merge…")
    window.click("Merge")
    work.see("Nothing was merged.")
    assert stopped()[0].endswith("Nothing was merged.\n1 has FAILED")
    window.choose("More steps", "Merge without the check…")
    window.click("Merge and finish")
    window.see("ivy has left the team")
    work.tell()
    work.add("ivy", {"other.py": "other\n"})
    work.show()
    work.see("other.py")
    assert "Merged ivy" not in window.text() and len(stopped()) == 1


def test_conflicts_are_named_and_the_target_can_be_another(window, work):
    git(work.project, "branch", "release")
    for name in ("ivy", "bob"):
        work.add(name, {"notes.txt": f"{name}\n"})
    work.show()
    window.see("It conflicts with bob in notes.txt.")
    commit(work.project, {"notes.txt": "mine\n"})
    work.tell()
    window.see("It conflicts with main in notes.txt. Update asks ivy to resolve that.")
    assert main_button(window) == ["Update"] and "Merge…" not in window.buttons()
    window.click("Update")
    window.has_sent(commands.UpdateWork("docs", "ivy"))
    window.see("has been")
    window.until(lambda: "Update" in window.buttons())
    window.click("into main")
    window.type("release")
    window.press("Return")
    window.named("into release")
    window.until(lambda: main_button(window) == ["Merge…"])


def test_a_narrow_row_has_room_for_whom_it_conflicts_with(window, work, monkeypatch):
    def draw_line(painter, place, text, *how):
        taken = really_draw(painter, place, text, *how)
        whole.append(text if taken >= painter.fontMetrics().horizontalAdvance(text) else "")
        return taken

    whole, really_draw = [], listing.draw_line
    monkeypatch.setattr(listing, "draw_line", draw_line)
    window.frame.setFixedSize(640, 540)
    for name in ("implementer", "tester-2"):
        work.add(name, {"notes.txt": f"{name}\n"})
    work.show("implementer")
    window.see("It conflicts with tester-2")
    window.frame.grab()
    assert any(each.endswith(" tester-2") for each in whole)


@pytest.mark.only_on("linux", "darwin")
def test_a_pull_requests_address_is_shown_and_opens_only_from_its_menu(home, window, work, monkeypatch):
    address, opened = "http://127.0.0.1/me/api/pull/7", []
    script(home.path / "stand-in" / "gh", f"echo {address}")
    monkeypatch.setenv("PATH", f"{home.path / 'stand-in'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    git(home.path, "init", "--bare", "remote.git")
    git(work.project, "remote", "add", "origin", home.path / "remote.git")
    git(work.project, "push", "origin", "main")
    work.add("ivy", {"new.py": "new\n"})
    work.show()
    window.click("Push…")
    window.click("Push and open a pull request")
    work.see(f"Opened a pull request: {address}")
    work.see("pushed +1 −0")
    assert git(home.path / "remote.git", "show", "opencode/docs/ivy:new.py") == "new"
    window.click("Pull request…")
    assert address in window.menu() and not opened
    window.menu()["Open 127.0.0.1 in the browser"].trigger()
    window.menu()[address].parent().close()
    assert [each.toString() for each in opened] == [address]
