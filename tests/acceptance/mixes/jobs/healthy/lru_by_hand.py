# steps: 200 1000
import collections
import random


class Job:
    def __init__(self):
        self.pages, self.chance = collections.OrderedDict(), random.Random(5)

    def step(self):
        key = int(self.chance.paretovariate(0.3))
        if key not in self.pages:
            self.pages[key] = bytearray(self.chance.randrange(20_000, 600_000))
        self.pages.move_to_end(key)
        if len(self.pages) > 16:
            self.pages.popitem(last=False)
