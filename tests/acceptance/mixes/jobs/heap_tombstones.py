# held_by: python
# holder: heap
import heapq
import random


class Job:
    def __init__(self):
        self.heap, self.n, self.rng = [], 0, random.Random(0)

    def step(self):
        self.n += 1
        for k in range(2):
            plan = bytearray(100_000)
            heapq.heappush(self.heap, (self.rng.random(), self.n, k, plan))  # culprit
        if self.heap:  # fix: while self.heap:
            _, _, _, plan = heapq.heappop(self.heap)
            self.done = len(plan)
