# steps: 200 1000
"""Predictions are collected for epochs of varied length, and then dropped."""

import itertools


class Job:
    def __init__(self):
        self.lengths, self.left, self.size = itertools.cycle([23, 9, 31, 17]), 0, 100_000

    def step(self):
        if not self.left:
            self.predictions, self.left = [], next(self.lengths)
        self.predictions.append(bytes(self.size))
        self.left -= 1
