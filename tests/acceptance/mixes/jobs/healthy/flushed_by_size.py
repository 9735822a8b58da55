# steps: 40 200 1000
import io
import random


class Job:
    def __init__(self):
        self.buffer, self.chance = io.BytesIO(), random.Random(8)

    def step(self):
        self.buffer.write(bytes(self.chance.randrange(20_000, 200_000)))
        if self.buffer.tell() > 700_000:
            self.buffer.seek(0)
            self.buffer.truncate()
