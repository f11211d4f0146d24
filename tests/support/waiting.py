import time


def wait_for(condition, what="", timeout=60, interval=0.05):
    """The condition's first true value. `what` may be a function, called on failure for a diagnosis."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            description = what() if callable(what) else what
            raise AssertionError(f"timed out waiting for {description or condition}")
        time.sleep(interval)
    return result
