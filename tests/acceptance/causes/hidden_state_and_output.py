"""A recurrent state is never detached. The step's output leads to the first state too, which is no second finding."""

import torch
from torch import nn


class Agent:
    def __init__(self):
        self.cell, self.head, self.hidden = nn.GRUCell(64, 256), nn.Linear(256, 1), torch.zeros(32, 256)

    def act(self, observation):
        self.hidden = self.cell(observation, self.hidden)  # culprit
        return self.head(self.hidden)


agent = Agent()
for _ in range(60):
    action = agent.act(torch.randn(32, 64))
