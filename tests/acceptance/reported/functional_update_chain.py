"""Trains a model in functional style with torch.func.grad and hand-written SGD."""

import argparse

import torch
from torch import nn


def objective(params, batch):
    output = torch.func.functional_call(model, params, (batch,))  # site
    return output.pow(2).mean()


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(4, 512), nn.Tanh(), nn.Linear(512, 1))
params = dict(model.named_parameters())
if args.fixed:
    params = {name: value.detach() for name, value in params.items()}
for step in range(args.steps):
    grads = torch.func.grad(objective)(params, torch.randn(256, 4))  # site
    params = {name: value - 0.001 * grads[name] for name, value in params.items()}  # culprit
print(f"loss {objective(params, torch.randn(256, 4)).item():.4f}")
