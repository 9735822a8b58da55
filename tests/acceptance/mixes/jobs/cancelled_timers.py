# holder: deadlines
# held_by: python
"""Cancelled deadlines are only marked, and stay on the heap with their requests."""

import heapq


class Job:
    def __init__(self):
        self.deadlines, self.number, self.size = [], 0, 100_000

    def step(self):
        self.number += 1
        entry = [self.number + 86_400, "waiting", bytearray(self.size)]  # culprit
        heapq.heappush(self.deadlines, entry)  # culprit
        entry[1] = "cancelled"  # fix: self.deadlines.remove(entry)
