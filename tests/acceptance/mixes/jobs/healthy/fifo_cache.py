import random


class Job:
    def __init__(self):
        self.clips, self.chance, self.number = {}, random.Random(4), 0

    def step(self):
        self.number += 1
        self.clips[self.number] = bytearray(self.chance.randrange(50_000, 900_000))
        if len(self.clips) > 4:
            del self.clips[next(iter(self.clips))]
