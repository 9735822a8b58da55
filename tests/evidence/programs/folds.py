"""Keeps each fold's model, and then asks them all or none."""

import sys

import torch
from torch import nn

x, y = torch.randn(256, 60), torch.randint(2, (256,))
models = []
for _fold in range(5):
    model = nn.Sequential(nn.Linear(60, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 2))
    optimizer = torch.optim.Adam(model.parameters())
    for _step in range(20):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    models.append(model)

with torch.no_grad():
    for each in models if sys.argv[1] == "all" else [nn.Linear(60, 2)] * 5:
        for batch in x.split(32):
            each(batch)
