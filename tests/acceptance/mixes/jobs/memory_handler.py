# held_by: python
# holder: buffer
import logging
import logging.handlers


class Job:
    def __init__(self):
        self.log = logging.getLogger("ingest")
        self.log.propagate = False
        self.log.setLevel(logging.DEBUG)
        target = None  # fix: target = logging.NullHandler()
        self.log.addHandler(logging.handlers.MemoryHandler(4, target=target))

    def step(self):
        reply = bytearray(100_000)
        self.log.debug("reply was %r", reply)  # culprit
