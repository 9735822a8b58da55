import random

import torch
from torch import nn


class Job:
    def __init__(self):
        self.policy = nn.Sequential(nn.Linear(4, 128), nn.ReLU(), nn.Linear(128, 2))
        self.optimizer = torch.optim.SGD(self.policy.parameters(), lr=0.001)
        self.log_probs, self.chance = [], random.Random(1)

    def step(self):
        for _ in range(self.chance.randint(10, 40)):
            scores = self.policy(torch.randn(4)).log_softmax(0)
            self.log_probs.append(scores[self.chance.randrange(2)])
        self.optimizer.zero_grad()
        (-torch.stack(self.log_probs).mean()).backward()
        self.optimizer.step()
        self.log_probs.clear()
