"""Whatever is done and wherever it is killed: no work is lost, no file of the user's is harmed, and no secret lands."""

import pytest

from opencode_tray.core.state.model.standing import Run
from opencode_tray.core.teams.work import checking, rollback, secret_search, trash
from tests.support.home import Home
from tests.support.mishaps.sequence import Sequence

pytestmark = [pytest.mark.only_on("linux", "darwin"), pytest.mark.programs]


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first = 10_000 * metafunc.config.getoption("walk_seed")
        metafunc.parametrize("seed", range(first, first + metafunc.config.getoption("sequences")))


def test_a_random_sequence(home, seed, record_property):
    record_property("counts", dict(Sequence(home, seed).play()))


FAULTS = {
    "a worktree is deleted": (trash, "delete_expired", trash.delete, "work was lost"),
    "secrets are known only by their path": (
        secret_search,
        "find",
        lambda *_: [],
        "A secret (is in the history|was pushed)",
    ),
    "a merge that is cut off stays half done": (rollback, "undo", lambda *_: (), "The (checkout|worktree) was harmed"),
    "the check is passed over": (checking, "_run", lambda *_: Run("check", "", "passed", 0, 0, ""), "fails the check"),
}


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_sequences_catch_a_fault(monkeypatch, fault):
    module, name, faulty, complaint = FAULTS[fault]
    monkeypatch.setattr(module, name, faulty)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(200):
            with Home() as home:
                print(seed)
                Sequence(home, seed).play()
