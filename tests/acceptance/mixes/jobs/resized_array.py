# holder: table
# held_by: python
# repeats: steps, steps / 2
import numpy as np


class Job:
    def __init__(self):
        self.table = np.zeros((1, 12_500))
        self.used = 0

    def step(self):
        if self.used == len(self.table):
            self.table.resize((len(self.table) + 2, 12_500), refcheck=False)  # culprit
        self.table[self.used] = 1.0
        self.used += 1  # fix: self.used = (self.used + 1) % 2
