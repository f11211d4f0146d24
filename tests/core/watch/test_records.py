"""Which writes to a database are a reason to read a session again."""

import pytest

from opencode_tray.core.watch.records import Records
from tests.support.long_sessions import StoredSession


@pytest.mark.parametrize("generation", [1, 2])
def test_only_a_write_to_the_session_itself_counts(home, generation):
    own, other = StoredSession(generation), StoredSession(generation, "ses_other")
    for number in range(8):
        own.prompt(f"Task {number}")
    records = Records(own.path)
    records.generation = generation
    for write in (
        lambda: own.prompt("One more"),
        lambda: own.sql.execute(f"UPDATE {'part' if generation == 1 else 'session_message'} SET time_updated = 1"),
    ):
        records.refresh(own.id, None, None, 0)
        other.prompt("Beside it")
        assert not records.may_be_behind(own.id, has_events=True)
        # 2.x keeps a reply's parts apart, where no stamp shows them.
        assert records.may_be_behind(own.id, has_events=False) == (generation == 2)
        write()
        assert records.may_be_behind(own.id, has_events=True)
