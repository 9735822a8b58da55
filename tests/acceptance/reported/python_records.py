"""Logs one small record for each sample that it scores."""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = nn.Linear(8, 1).requires_grad_(False)
records = []
for step in range(args.steps):
    scores = model(torch.randn(1000, 8)).flatten().tolist()  # site
    if args.fixed:
        records.clear()
    records.extend([{"step": step, "score": score} for score in scores])  # site culprit
print(len(records))
