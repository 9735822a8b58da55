"""Trains a two-headed network built from reversible couplings; only one head enters the loss."""

import argparse

import torch
from torch import nn


class Coupling(torch.autograd.Function):
    @staticmethod
    def forward(ctx, left, right):
        upper = left + torch.sin(right)  # site
        lower = right + torch.sin(upper)  # site
        if args.fixed:
            ctx.halves = (upper.detach(), lower.detach())
        else:
            ctx.halves = (upper, lower)  # culprit
        return upper, lower

    @staticmethod
    def backward(ctx, grad_upper, grad_lower):
        upper, lower = ctx.halves
        del ctx.halves
        grad_left = grad_upper + grad_lower * torch.cos(upper)
        return grad_left, grad_lower + grad_left * torch.cos(lower - torch.sin(upper))


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

trunk = nn.Linear(32, 1024)
for step in range(args.steps):
    first, second = trunk(torch.randn(128, 32)).chunk(2, dim=1)
    primary = torch.cat(Coupling.apply(first, second), dim=1)
    auxiliary = torch.cat(Coupling.apply(second, first), dim=1)
    trunk.zero_grad()
    primary.pow(2).mean().backward()
print(f"auxiliary spread {auxiliary.std().item():.4f}")
