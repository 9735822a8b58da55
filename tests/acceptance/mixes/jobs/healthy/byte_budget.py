# steps: 40 200 1000
import collections
import random


class Job:
    def __init__(self):
        self.files, self.chance = collections.deque(), random.Random(7)

    def step(self):
        self.files.append(bytes(self.chance.randrange(20_000, 400_000)))
        while sum(map(len, self.files)) > 1_500_000:
            self.files.popleft()
