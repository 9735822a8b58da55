"""Prints how sparse a layer's activations are while running inference."""

import argparse

import torch
from torch import nn


def watch(layer):
    captured = []

    def report_sparsity(module, inputs, output):
        if args.fixed:
            captured.clear()
        captured.append(output.detach())  # culprit
        module.sparsity = (captured[-1] == 0).float().mean().item()

    layer.register_forward_hook(report_sparsity)


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 10))
watch(model[1])
with torch.no_grad():
    for step in range(args.steps):
        model(torch.randn(128, 64))  # site
print(f"sparsity {model[1].sparsity:.3f}")
