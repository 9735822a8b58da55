"""DQN with the usual ring of 10,000 transitions, run for 200 steps in CI."""

import random

import torch
from torch import nn


class Replay:
    def __init__(self, capacity):
        self.capacity, self.memory, self.position = capacity, [], 0

    def push(self, entry):
        if len(self.memory) < self.capacity:
            self.memory.append(None)
        self.memory[self.position] = entry
        self.position = (self.position + 1) % self.capacity


net = nn.Sequential(nn.Flatten(), nn.Linear(4 * 42 * 42, 4))
optimizer = torch.optim.SGD(net.parameters(), lr=1e-4)
replay = Replay(10_000)
for step in range(200):
    replay.push((torch.rand(4, 42, 42), random.random()))
    if step >= 16:
        frames, rewards = zip(*random.sample(replay.memory, 16))
        loss = (net(torch.stack(frames)).amax(1) - torch.tensor(rewards)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
