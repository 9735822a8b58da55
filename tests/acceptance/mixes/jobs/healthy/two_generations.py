# steps: 200 1000
"""A cache of two dicts drops the older whenever the newer is full."""


class Job:
    def __init__(self):
        self.young, self.old, self.number, self.size = {}, {}, 0, 100_000

    def step(self):
        self.number += 1
        self.young[self.number] = bytes(self.size)
        if len(self.young) == 15:
            self.young, self.old = {}, self.young
