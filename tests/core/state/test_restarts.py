"""What the snapshot says of a restart that is under way."""

import pytest

from opencode_tray.core.service.storage.state_store import SavedState, _to_save
from opencode_tray.core.state.messages import observations
from opencode_tray.core.wording.status import status_document
from opencode_tray.tray.cli.status import _status_lines
from tests.support import turns
from tests.support.states import KILLED, changed, instance, play

BUSY = instance(), changed(turns.started("ses_1"))
ASKED, OVER = observations.Restarting("1", will_resume=True), observations.RestartEnded("1")


def marks(state):
    return state.ended[0].is_restarting, state.ended[0].will_resume, state.interrupted[0].will_resume


@pytest.mark.parametrize(
    "steps",
    [(observations.Exited("1", KILLED), ASKED), (ASKED, observations.Exited("1", KILLED, "restart"))],
    ids=["dead", "alive"],
)
def test_a_restart_is_marked_until_it_has_resumed_or_failed_and_the_mark_is_not_stored(steps):
    state, _ = play(*BUSY, *steps)
    assert marks(state) == (True, True, True)
    assert not _to_save(state, SavedState()).interrupted[0].will_resume
    assert marks(play(instance(2), state=state)[0]) == (False, True, True)
    assert marks(play(instance(2), OVER, state=state)[0]) == (False, False, False)
    failed, _ = play(OVER, state=state)
    assert marks(failed) == (False, False, False) and not failed.restarts


def test_a_plain_restart_will_not_resume():
    state, _ = play(*BUSY, observations.Restarting("1"), observations.Exited("1", KILLED, "restart"))
    assert marks(state) == (True, False, False)


def test_status_lists_an_interrupted_session_once_before_and_after_a_restart():
    dead, _ = play(*BUSY, observations.Exited("1", KILLED))
    for state in (dead, play(instance(2), state=dead)[0]):
        text = "\n".join(_status_lines(status_document(state)))
        assert text.count("opencode-tray resume ses_1") == 1 and "ended earlier" not in text
