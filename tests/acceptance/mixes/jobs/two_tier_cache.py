# holder: cold
# held_by: python
import collections
import os
import zlib


class Job:
    def __init__(self):
        self.hot = collections.OrderedDict()
        self.cold = {}
        self.n = 0

    def step(self):
        self.n += 1
        self.hot[self.n] = os.urandom(100_000)
        while len(self.hot) > 1:
            key, value = self.hot.popitem(last=False)
            self.cold[key] = zlib.compress(value, 0)  # fix: self.cold[key % 2] = zlib.compress(value, 0)
