# holder: active
# held_by: python
# steps: 40 200 1000
# repeats: steps / 3, steps
"""Requests that are turned away are never taken off the table of active ones."""


class Job:
    def __init__(self):
        self.active, self.number, self.size = {}, 0, 300_000

    def step(self):
        self.number += 1
        self.active[self.number] = bytearray(self.size)  # culprit
        if self.number % 3 == 0:
            return None  # fix: return len(self.active.pop(self.number))
        return len(self.active.pop(self.number))
