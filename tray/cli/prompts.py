"""Sending a follow-up, and keeping its text if that fails."""

import sys
import time

from ...core.base import config, paths
from ...core.base.errors import TrayError
from ...core.base.files import decode_text, keep_newest, write_atomically
from ...core.service import client, commands
from ...core.state.outcomes import PromptSent
from ...core.state.team_orders import MAX_TEXT_BYTES

_UNSENT_KEPT = 20


def send(session: str, typed: str) -> PromptSent:
    text = (
        decode_text(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), MAX_TEXT_BYTES, "The prompt") if typed == "-" else typed
    )
    try:
        return client.send(commands.Prompt(session, text))
    except TrayError as error:
        if text.strip():
            error.args = (f"{error} {_keep(text)}",)
        raise


def _keep(text: str) -> str:
    if config.load()[0].sessions.private:
        return f"Your text: {text}"
    path = paths.state_dir() / "unsent" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6:06}.txt"
    try:
        write_atomically(path, text.encode(errors="surrogateescape"))
        keep_newest(path.parent, _UNSENT_KEPT)
    except OSError:
        return f"Your text: {text}"
    return f"Your text is in {path}"
