# holder: checkpoints
# held_by: python
# repeats: steps / 4
class Job:
    def __init__(self):
        self.checkpoints, self.number = [], 0

    def step(self):
        self.number += 1
        self.weights = bytearray(300_000)
        if self.number % 4 == 0:
            self.checkpoints.append(bytes(self.weights))  # fix: self.checkpoints = [bytes(self.weights)]
