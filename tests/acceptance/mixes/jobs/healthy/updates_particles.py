"""Each step replaces one of a fixed set of arrays by its next state."""

import numpy


class Job:
    def __init__(self):
        self.cells, self.number = {n: numpy.ones(12_500) for n in range(50)}, 0

    def step(self):
        self.number += 1
        cell = self.number * 7 % 50
        self.cells[cell] = self.cells[cell] * 0.5 + 1
