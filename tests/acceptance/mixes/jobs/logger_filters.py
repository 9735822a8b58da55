# holder: filters
# held_by: python
import logging

log = logging.getLogger("job.api")


class Redact(logging.Filter):
    def __init__(self, body):
        super().__init__()
        self.body = body


class Job:
    def step(self):
        redact = Redact(bytearray(100_000))
        log.addFilter(redact)  # culprit
        try:
            log.debug("handled")
        finally:
            log.removeFilter(Redact)  # fix: log.removeFilter(redact)
