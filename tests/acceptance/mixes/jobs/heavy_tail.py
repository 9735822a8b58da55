# holder: uploads
# held_by: python
import random


class Job:
    def __init__(self):
        self.uploads = []
        self.rng = random.Random(4)

    def step(self):
        body = bytes([1]) * min(900_000, int(self.rng.lognormvariate(10.8, 1.3)) + 2000)
        self.uploads.append(body)  # fix: self.last = body
