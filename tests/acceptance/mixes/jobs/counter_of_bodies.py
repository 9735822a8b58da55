# held_by: python
# holder: seen
import collections
import os


class Job:
    def __init__(self):
        self.seen = collections.Counter()

    def step(self):
        lines = [os.urandom(1000).hex() for _ in range(50)]
        self.seen.update(lines)  # fix: self.seen.update(line[0] for line in lines)
