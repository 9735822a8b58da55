# holder: in_flight
# held_by: python
# steps: 40 200 1000
# repeats: steps, steps / 2
import random


class Job:
    def __init__(self):
        self.in_flight, self.chance, self.number = {}, random.Random(3), 0

    def step(self):
        self.number += 1
        self.in_flight[self.number] = bytearray(150_000)  # culprit
        if self.number % 4 == 0 or self.chance.random() < 1 / 3:
            return  # fix: self.timed_out = self.number
        del self.in_flight[self.number]
