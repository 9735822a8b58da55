# steps: 40 200 1000
import random


class Job:
    def __init__(self):
        self.entries, self.chance = [], random.Random(6)

    def step(self):
        if len(self.entries) == 6:
            self.entries.pop(self.chance.randrange(6))
        self.entries.append(bytearray(self.chance.randrange(50_000, 500_000)))
