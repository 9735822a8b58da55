import heapq
import random


class Job:
    def __init__(self):
        self.best, self.chance = [], random.Random(9)

    def step(self):
        heapq.heappush(self.best, (self.chance.random(), bytes(200_000)))
        if len(self.best) > 4:
            heapq.heappop(self.best)
