"""The forum classic: validation without no_grad sums losses, so every batch's graph stays until the pass ends."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 4096), nn.ReLU(), nn.Linear(4096, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)


def train():
    for _ in range(40):
        optimizer.zero_grad()
        model(torch.randn(64, 64)).square().mean().backward()
        optimizer.step()


def validate():
    total = 0
    for _ in range(40):
        loss = model(torch.randn(64, 64)).square().mean()
        total += loss  # culprit
    return (total / 40).item()


for epoch in range(5):
    train()
    print(epoch, validate())
