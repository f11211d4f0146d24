import contextlib
import socket

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.base.threads import start_thread
from opencode_tray.core.system import channel
from opencode_tray.core.system.listener import Listener


def test_a_reply_of_20_mb_that_comes_in_small_pieces_is_not_copied_anew_for_each(monkeypatch):
    """That would be 800 GB of copying, so the test would never end."""
    monkeypatch.setattr(channel, "_CHUNK_BYTES", 256)
    with contextlib.closing(Listener(address := paths.state_dir() / "test.json")) as listener:

        def answer():
            with listener.socket.accept()[0] as connection:
                listener.greet(connection)
                channel.send(connection, "x" * 20_000_000)

        start_thread("answer", answer)
        assert len(channel.ask(address, None, 60)) == 20_000_000


@pytest.mark.only_on("linux", "darwin")
def test_a_crashed_listeners_token_is_not_offered_to_the_one_that_has_just_replaced_it(monkeypatch):
    Listener(address := paths.state_dir() / "test.json").socket.close()
    connect = socket.socket.connect
    with contextlib.ExitStack() as cleanup:

        def replace_it_first(connection, target):
            cleanup.callback(Listener(address).close)
            connect(connection, target)

        monkeypatch.setattr(socket.socket, "connect", replace_it_first)
        with pytest.raises(ConnectionRefusedError):
            channel.connect(address, 60)
