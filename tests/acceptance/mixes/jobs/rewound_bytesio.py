# holder: wire
# held_by: python
# repeats: any
"""A BytesIO is sent from an offset, and never truncated."""

import io


class Job:
    def __init__(self):
        self.wire, self.size = io.BytesIO(), 100_000

    def step(self):
        start = self.wire.tell()
        self.wire.write(bytes(self.size))  # fix: start = self.wire.seek(0); self.wire.write(bytes(self.size))
        self.wire.seek(start)
        self.sent = len(self.wire.read())
