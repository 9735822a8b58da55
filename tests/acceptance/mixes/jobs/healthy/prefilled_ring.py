"""A ring is filled with blanks, which the steps overwrite with frames of the same size."""


class Job:
    def __init__(self):
        self.size, self.number = 100_000, 0
        self.ring = [bytes(self.size) for _ in range(64)]

    def step(self):
        self.ring[self.number % 64] = bytes([self.number % 256]) * self.size
        self.number += 1
