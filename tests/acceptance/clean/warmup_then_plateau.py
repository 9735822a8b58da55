"""Runs inference with attention bias tables built on first use for each length bucket."""

import argparse
import functools

import torch
from torch import nn


@functools.cache
def bias_table(length):
    positions = torch.arange(length, dtype=torch.float32)
    return -(positions[:, None] - positions[None]).abs()


parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

project = nn.Linear(16, 16)
with torch.no_grad():
    for step in range(args.steps):
        length = 320 + 16 * (step % 8)
        tokens = project(torch.randn(length, 16))
        level = ((tokens @ tokens.T + bias_table(length)).softmax(1) @ tokens).mean().item()
print(f"level {level:.4f}")
