class Job:
    def __init__(self):
        self.slots, self.number = [None] * 5, 0

    def step(self):
        self.slots[self.number % 5] = bytearray(200_000)
        self.number += 1
