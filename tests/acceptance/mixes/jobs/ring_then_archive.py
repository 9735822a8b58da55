# holder: evicted
# held_by: python
# steps: 40 200 1000
# repeats: steps, steps - 4
"""What a bounded cache evicts goes onto a list that nobody writes back."""


class Job:
    def __init__(self):
        self.pages, self.evicted, self.number, self.size = {}, [], 0, 100_000

    def step(self):
        self.number += 1
        self.pages[self.number] = bytearray(self.size)
        if len(self.pages) > 4:
            oldest = self.pages.pop(next(iter(self.pages)))
            self.evicted.append(oldest)  # fix: del oldest
