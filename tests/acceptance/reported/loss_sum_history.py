"""Trains a deep, narrow network and reports the mean loss."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

layers = []
for _ in range(80):
    layers += [nn.Linear(8, 8), nn.Tanh()]
model = nn.Sequential(*layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
running_loss = 0.0
for step in range(args.steps):
    batch = torch.randn(4, 8)
    prediction = model(batch)  # site
    loss = F.mse_loss(prediction, batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if args.fixed:
        running_loss += loss.item()
    else:
        running_loss += loss  # culprit
print(f"mean loss {running_loss / args.steps:.4f}")
