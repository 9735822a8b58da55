# held_by: python
# holder: top
import bisect
import dataclasses

import numpy as np


@dataclasses.dataclass(order=True)
class Candidate:
    score: float
    genome: np.ndarray = dataclasses.field(compare=False)


class Job:
    def __init__(self):
        self.top = []
        self.rng = np.random.default_rng(0)

    def step(self):
        g = self.rng.random(12_500)
        bisect.insort(self.top, Candidate(-float(g.mean()), g))  # culprit
        top = self.top[:3]  # fix: top = self.top = self.top[:3]
        self.best = top[0].score
