"""Sums four losses with their graphs before each backward pass, which frees them a few at a time."""

import torch
from torch import nn

layers = nn.Sequential(*(nn.TransformerEncoderLayer(32, 4, 128, batch_first=True) for _ in range(3)))
head = nn.Linear(32, 4)
optimizer = torch.optim.Adam([*layers.parameters(), *head.parameters()])
for _step in range(4):
    total = 0
    for _part in range(4):
        x, y = torch.randn(12, 128, 32), torch.randint(4, (12,))
        total = total + nn.functional.cross_entropy(head(layers(x).mean(1)), y) / 4
    optimizer.zero_grad()
    total.backward()
    optimizer.step()
