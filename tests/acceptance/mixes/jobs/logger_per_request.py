# held_by: python
# holder: loggerDict
import logging
import uuid


class Context(logging.Filter):
    def __init__(self, body):
        super().__init__()
        self.body = body


class Job:
    def step(self):
        body = bytes(100_000)
        log = logging.getLogger("req-" + uuid.uuid4().hex)  # fix: log = logging.Logger("req")
        log.addFilter(Context(body))  # culprit
        log.debug("handled")
