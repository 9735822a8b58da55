# holder: backlog
# held_by: python
# repeats: steps, steps / 2, steps * 2
import collections


class Job:
    def __init__(self):
        self.backlog = collections.deque()

    def step(self):
        self.backlog.extend([bytearray(80_000), bytearray(80_000)])  # culprit
        self.backlog.popleft()
        self.waiting = len(self.backlog)  # fix: self.backlog.popleft()
