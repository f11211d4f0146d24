"""No password or key leaves in an event, or in a notification."""

from pathlib import Path

import msgspec
import pytest

from opencode_tray.core.service.watch_record import record_of
from opencode_tray.core.state import observations as seen
from opencode_tray.core.state.model import SessionInfo, Snapshot
from opencode_tray.core.state.private import Origin, Private, State
from opencode_tray.core.state.reducer import reduce
from opencode_tray.tray.icon.notify.from_events import notice_for
from tests.support.states import KILLED, NOW, asked, changed, instance, play

KEY = "sk-ant-SECRETSECRETSECRET"


def test_every_text_of_every_event_is_masked_and_so_is_what_is_saved():
    titled = seen.Described("ses_1", SessionInfo(title=f"Try {KEY}"))
    steps = (seen.Retrying("ses_1", f"Bad key {KEY}"), asked(f"echo {KEY}"))
    state, events = play(instance(), changed(titled), *map(changed, steps), seen.Exited("1", KILLED))
    assert len(events) == 4 and b"SECRET" not in msgspec.json.encode(
        [events, state.recent_events, state.interrupted, record_of(state, lambda key: Private(), NOW)]
    )


def test_a_key_of_no_known_shape_is_masked_if_it_is_in_the_instances_environment():
    origin = Origin(Path("opencode"), (), None, {"MY_API_KEY": "plain words", "HAS_TOKEN": "true"})
    state, _ = reduce(State(Snapshot()), seen.Found(instance(), origin=origin), NOW)
    _, (event,) = reduce(state, changed(seen.Errored("ses_1", "plain words is wrong, true")), NOW)
    assert event.text == "[redacted] is wrong, true"


def test_a_folder_that_is_named_like_a_key_keeps_its_name():
    _, (event,) = play(instance(directory=f"/work/{KEY}"), seen.Exited("1", KILLED))
    assert event.directory == f"/work/{KEY}"


@pytest.mark.parametrize("command", ["curl -s -u me:SECRET host", "mysql -u root -pSECRET"])
def test_a_masked_command_is_offered_for_review_where_it_is_shown_as_it_is(command):
    state, (event,) = play(instance(), changed(asked(command)))
    notice = notice_for(event, state)
    assert "SECRET" not in notice.body and [button.label for button in notice.buttons] == ["Review…", "Reject"]
    assert state.instances["1"].sessions["ses_1"].requests[0].text == command
