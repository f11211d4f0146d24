"""On Wayland a new window gets the keyboard only with a token, which comes with the click that asked for it."""

import os
import threading
import time

VARIABLE = "XDG_ACTIVATION_TOKEN"
_FRESH_SECONDS = 30

_lock = threading.Lock()
# A helper is given its token in its environment.
_latest = (os.environ.get(VARIABLE, ""), time.monotonic())


def offer(token: str) -> None:
    global _latest
    with _lock:
        _latest = token.replace("\0", ""), time.monotonic()


def take() -> dict[str, str]:
    """As a variable for the program that will open the window. A token works once."""
    global _latest
    with _lock:
        (token, given), _latest = _latest, ("", 0.0)
    return {VARIABLE: token} if token and time.monotonic() - given < _FRESH_SECONDS else {}
