# holder: handlers
# held_by: python
# steps: 16 40 200
import logging

log = logging.getLogger("requests")


class Capture(logging.NullHandler):
    def __init__(self):
        super().__init__()
        self.page = bytearray(100_000)


class Job:
    def step(self):
        handler = Capture()
        log.addHandler(handler)  # culprit
        log.warning("handled")
        handler.flush()  # fix: log.removeHandler(handler)
