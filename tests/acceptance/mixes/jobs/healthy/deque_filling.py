import collections


class Job:
    def __init__(self):
        self.recent = collections.deque(maxlen=500)

    def step(self):
        self.recent.append(bytearray(100_000))
