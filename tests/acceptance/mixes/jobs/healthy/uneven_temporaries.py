import random


class Job:
    def __init__(self):
        self.chance = random.Random(10)

    def step(self):
        pieces = [bytes(int(10 ** self.chance.uniform(3, 5.7))) for _ in range(self.chance.randint(1, 6))]
        self.reply = b"".join(pieces)
