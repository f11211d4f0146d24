"""The lines that a step is said to have added and removed."""

import pytest

from opencode_tray.core.service import client, commands
from opencode_tray.core.wording.transcript import step_line
from tests.support.long_sessions import StoredSession


@pytest.mark.parametrize("generation", [1, 2])
@pytest.mark.parametrize(("existed", "line"), [(False, "Edited a.txt · +2 −0"), (True, "Edited a.txt")])
def test_a_written_file_has_a_line_count_only_if_it_is_new(home, generation, existed, line):
    stored = StoredSession(generation, folder=home.project())
    stored.prompt("Write it")
    stored.reply(stored.call("write", {"filePath": "a.txt", "content": "one\ntwo\n"}, exists=existed))
    assert step_line(client.send(commands.ReadTranscript(stored.id)).turns[0].items[-1]) == line
