# steps: 40 100
from work import Trainer, batch


class Job:
    def __init__(self):
        self.trainer, self.number = Trainer(), 0

    def step(self):
        self.number += 1
        self.trainer.model(batch()).square().mean().backward()
        if self.number % 4 == 0:
            self.trainer.optimizer.step()
            self.trainer.optimizer.zero_grad()
