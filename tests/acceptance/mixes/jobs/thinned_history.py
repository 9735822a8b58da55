# holder: checkpoints
# held_by: python
# steps: 40 200 1000
# repeats: steps, steps / 2
class Job:
    def __init__(self):
        self.checkpoints = []
        self.n = 0

    def step(self):
        self.n += 1
        self.checkpoints.append(bytearray(200_000))  # culprit
        if self.n % 8 == 0:
            del self.checkpoints[-8::2]  # fix: del self.checkpoints[:-1]
