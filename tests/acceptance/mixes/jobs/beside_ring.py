# holder: audit
# held_by: python
# repeats: steps, steps * 2
import collections


class Job:
    def __init__(self):
        self.recent, self.audit = collections.deque(maxlen=4), []

    def step(self):
        for store in (self.recent, self.audit):
            store.append(bytearray(100_000))  # culprit
        self.audited = len(self.audit)  # fix: self.audit.clear()
