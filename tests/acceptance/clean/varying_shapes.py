"""Trains on length-sorted batches whose batch size and sequence length keep changing."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 32))
for step in range(args.steps):
    batch = torch.randn(6 + step % 4, 16 + 12 * (step % 20), 32)
    output = model(batch)
    loss = F.mse_loss(output, batch)
    model.zero_grad()
    loss.backward()
print(f"loss {loss.item():.4f}")
