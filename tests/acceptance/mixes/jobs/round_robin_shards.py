# holder: shards
# held_by: python
import os


class Job:
    def __init__(self):
        self.shards = [bytearray() for _ in range(32)]
        self.n = 0

    def step(self):
        self.n += 1
        packet = os.urandom(100_000)
        self.shards[self.n % 32] += packet  # fix: self.shards[0] = packet
