"""Keeps two lists of graphs. A backward pass goes through one of them."""

import sys

import torch

device = sys.argv[1]
model = torch.nn.Sequential(torch.nn.Linear(16, 1024), torch.nn.Tanh()).to(device)
trained, forgotten = [], []
for _ in range(30):
    trained.append(model(torch.ones(64, 16, device=device)).sum())
    forgotten.append(model(torch.ones(64, 16, device=device)).sum())
torch.stack(trained).sum().backward()
