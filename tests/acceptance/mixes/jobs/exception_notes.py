# holder: __notes__ | status
# held_by: python
import os


class Job:
    def __init__(self):
        self.status = RuntimeError("some uploads were degraded")

    def step(self):
        dump = os.urandom(50_000).hex()
        self.status.add_note(dump)  # fix: self.status.__notes__ = [dump]
