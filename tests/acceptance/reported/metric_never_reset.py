"""Reports per-batch top-1 confidence with a metric object that also supports epoch totals."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Confidence(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores = []

    def forward(self, logits):
        probabilities = logits.detach().softmax(1)  # site
        self.scores.append(probabilities)  # culprit
        return probabilities.amax(1).mean().item()

    def reset(self):
        self.scores.clear()


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = nn.Linear(32, 1000)
confidence_meter = Confidence()
for step in range(args.steps):
    logits = model(torch.randn(128, 32))
    F.cross_entropy(logits, torch.randint(1000, (128,))).backward()
    confidence = confidence_meter(logits)
    if args.fixed:
        confidence_meter.reset()
print(f"confidence {confidence:.4f}")
