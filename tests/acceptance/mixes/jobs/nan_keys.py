# held_by: python
# holder: by_level
import numpy as np


class Job:
    def __init__(self):
        self.by_level = {}

    def step(self):
        level = float("nan")  # fix: level = 0.0
        if level not in self.by_level:
            self.by_level[level] = np.linspace(0, 1, 12_500)  # culprit
        self.out = (self.by_level[level] * 2).sum()
