"""Waiting for a condition, never for a number of seconds."""
import time


def wait_until(condition, what, timeout=30):
    """Returns the first true value of condition(). `what` ends the words "waiting for"."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up after {timeout} s of waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.2)
    return value
