"""Predicts on a stream of batches and leaves the last result differentiable for inspection."""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

layers = [nn.Linear(32, 256), nn.ReLU()]
for _ in range(5):
    layers += [nn.Linear(256, 256), nn.ReLU()]
model = nn.Sequential(*layers, nn.Linear(256, 1))
for step in range(args.steps):
    prediction = model(torch.randn(1024, 32))
print(f"mean {prediction.mean().item():.4f}, differentiable: {prediction.requires_grad}")
