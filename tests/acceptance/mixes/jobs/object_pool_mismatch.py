# held_by: python
# holder: free
from collections import defaultdict

import numpy as np


class Pool:
    def __init__(self):
        self.free = defaultdict(list)

    def take(self, n):
        if self.free[n]:
            return self.free[n].pop()
        return np.ones(n, np.float32)

    def give(self, a):
        self.free[a.nbytes].append(a)  # fix: self.free[a.size].append(a)


class Job:
    def __init__(self):
        self.pool = Pool()

    def step(self):
        a = self.pool.take(25_000)
        try:
            self.energy = float((a * a).sum())
        finally:
            self.pool.give(a)
