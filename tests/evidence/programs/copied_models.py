"""Copies a model as it trains, and asks all the copies at the end."""

import copy

import torch
from torch import nn

model = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 8))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
copies = []
for step in range(12):
    for _ in range(15):
        model(torch.randn(16, 512)).pow(2).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    if step % 2:
        copies.append(copy.deepcopy(model).eval())
with torch.no_grad():
    batch = torch.randn(32, 512)
    print(sum(each(batch) for each in copies).mean().item())
