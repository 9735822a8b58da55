import time

from tests.support.commands import TIMEOUT


def eventually(condition):
    """Waits for something that another process does in its own time."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
