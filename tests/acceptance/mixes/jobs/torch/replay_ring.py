import collections
import random

import torch
from work import Trainer, batch


class Job:
    def __init__(self):
        self.trainer, self.replay, self.chance = Trainer(), collections.deque(maxlen=64), random.Random(2)

    def step(self):
        self.replay.append(batch())
        inputs = torch.cat([rows[:8] for rows in self.chance.choices(self.replay, k=4)])
        self.trainer.optimizer.zero_grad()
        self.trainer.model(inputs).square().mean().backward()
        self.trainer.optimizer.step()
