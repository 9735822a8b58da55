"""Builds four networks of one class, explores for a while without training, and then fails with an ordinary error."""

import numpy
import torch
from torch import nn


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 256)
        self.second = nn.Linear(256, 256)
        self.last = nn.Linear(256, 1)


left = Critic()
right = Critic()
left_copy = Critic()
right_copy = Critic()
left_copy.load_state_dict(left.state_dict())
right_copy.load_state_dict(right.state_dict())
optimizer = torch.optim.Adam([*left.parameters(), *right.parameters()])
memory = numpy.zeros((1000, 4))
for step in range(200):
    memory[step] = numpy.random.rand(4)
raise KeyError("a setting that is missing")
