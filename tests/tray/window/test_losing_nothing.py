"""Drafts that are typed without a pause or cannot be saved, and results that nobody was there to see."""

import json
import time
import types

import pytest

pytest.importorskip("PySide6.QtWidgets", exc_type=ImportError, reason="install libegl1 and libgl1")

from PySide6.QtCore import Qt

from opencode_tray.core.base import paths
from opencode_tray.core.service import commands
from opencode_tray.tray.window import drafts, presence
from opencode_tray.tray.window.agents.page import AgentsPage
from tests.support import turns
from tests.support.states import changed, instance


def saved():
    return (path := paths.state_dir() / "drafts.json").is_file() and path.read_text()


def test_a_draft_that_is_typed_without_a_pause_is_saved_meanwhile(window):
    window.go_to("teammate")
    kept = window.frame.findChild(drafts.Drafts)
    window.until(lambda: kept.put("key", kept.get("key") + "a") or "aaa" in (saved() or ""))


def test_a_draft_as_long_as_the_longest_prompt_is_kept(window):
    kept = window.frame.findChild(drafts.Drafts)
    kept.put("key", text := "\U0001f600" * 2**20)
    kept.save_now()
    assert drafts.Drafts(window.frame).get("key") == text


def test_no_draft_makes_way_for_newer_ones(window):
    kept, texts = drafts.Drafts(window.frame), {f"ses_{number}": f"{number} " * 5000 for number in range(200)}
    for key, text in texts.items():
        kept.put(key, text)
    kept.save_now()
    assert json.loads(saved()) == {"texts": texts, "version": 1} and not kept.trouble


def test_drafts_that_do_not_fit_cost_no_saved_one_and_are_told_of_before_the_window_closes(window):
    window.go_to("usage")
    kept = window.frame.findChild(drafts.Drafts)
    kept.put("old", "Unsent")
    kept.save_now()
    kept.put("new", "\U0001f600" * 2**21)
    assert not window.frame.close()
    window.see("Send or shorten the longest.")
    assert "Unsent" in saved() and window.frame.close()


@pytest.mark.parametrize("is_there_at_first", [False, True])
def test_a_damaged_drafts_file_is_kept_and_reported_until_it_is_moved_away(window, monkeypatch, is_there_at_first):
    monkeypatch.setattr(drafts, "_TRY_AGAIN_MS", 50)
    (path := paths.state_dir() / "drafts.json").write_text("{")
    if is_there_at_first:
        window.open()
    window.go_to("usage")
    window.frame.findChild(drafts.Drafts).put("key", "Unsent")
    window.see("drafts.json is damaged")
    assert saved() == "{"
    path.unlink()
    window.until(lambda: "Unsent" in (saved() or "") and "drafts.json" not in window.text())


def test_a_result_is_not_seen_by_a_window_whose_user_has_walked_away(window, monkeypatch):
    window.play(instance(), changed(turns.started("ses_1"), turns.said("ses_1", "msg_1", "All done")))
    window.go_to()
    monkeypatch.setattr(presence, "time", types.SimpleNamespace(time=lambda: time.time() + presence.AWAY_SECONDS))
    window.play(changed(turns.finished("ses_1")))
    window.see("All done")
    window.until(lambda: not window.frame.findChild(AgentsPage)._reading.isActive())
    window.link.send(marker := commands.Dismiss(), print, print)
    window.has_sent(marker)
    window.bot.keyClick(window.frame.windowHandle(), Qt.Key.Key_Shift)
    window.has_sent(marker, commands.MarkSeen("ses_1"))
