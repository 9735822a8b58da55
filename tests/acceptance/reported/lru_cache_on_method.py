"""Builds and evaluates a small detector per configuration; its anchor grid is memoised."""

import argparse
import functools

import torch
from torch import nn


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(256, 512)  # site

    @functools.cache  # culprit
    def anchors(self, count):
        return torch.linspace(0, 1, count)

    def forward(self, x):
        return self.project(x) + self.anchors(512)


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

for step in range(args.steps):
    detector = Detector()
    with torch.no_grad():
        score = detector(torch.randn(4, 256)).mean().item()
    del detector
    if args.fixed:
        Detector.anchors.cache_clear()
print(f"score {score:.4f}")
