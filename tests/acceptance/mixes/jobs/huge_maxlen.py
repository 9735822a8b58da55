# holder: trail
# held_by: python
import collections


class Job:
    def __init__(self):
        self.trail = collections.deque(maxlen=1_000_000_000)  # fix: self.trail = collections.deque(maxlen=4)

    def step(self):
        self.trail.append(bytearray(100_000))  # culprit
