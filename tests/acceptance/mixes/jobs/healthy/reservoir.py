# steps: 200 1000
"""Reservoir sampling keeps ten items, and replaces them ever more rarely."""

import random


class Job:
    def __init__(self):
        self.sample, self.seen, self.chance, self.size = [], 0, random.Random(1), 100_000

    def step(self):
        item = bytes(self.size)
        self.seen += 1
        if len(self.sample) < 10:
            self.sample.append(item)
        elif (index := self.chance.randrange(self.seen)) < 10:
            self.sample[index] = item
