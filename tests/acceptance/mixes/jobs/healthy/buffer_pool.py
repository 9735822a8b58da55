import itertools


class Job:
    def __init__(self):
        self.idle, self.demands = [], itertools.cycle([1, 2, 4, 6, 3, 5])

    def step(self):
        taken = [self.idle.pop() if self.idle else bytearray(200_000) for _ in range(next(self.demands))]
        self.sent = len(b"".join(taken))
        self.idle += taken
