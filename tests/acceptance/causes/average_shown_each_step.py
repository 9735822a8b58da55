"""A running average keeps its history. A variable that is computed from it in each step leads into that too."""

import torch
from torch import nn


class Meter:
    def __init__(self):
        self.average = 0

    def update(self, value):
        self.average = 0.9 * self.average + 0.1 * value  # culprit


def train():
    model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1))
    optimizer, meter = torch.optim.SGD(model.parameters(), lr=0.01), Meter()
    for _ in range(80):
        loss = model(torch.randn(64, 256)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        meter.update(loss)
        shown = meter.average * 100
    return shown.item()


train()
