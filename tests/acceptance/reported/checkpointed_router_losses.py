"""Trains a checkpointed mixture-of-experts layer whose router files a balance term."""

import argparse

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

BALANCE_TERMS = []


class Router(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(1024, 4)
        self.experts = nn.Linear(1024, 4)

    def forward(self, x):
        weights = self.gate(x).softmax(-1)
        return (weights * self.experts(x)).sum(-1), weights.mean(0).pow(2).sum()


def routed(router, x):
    output, balance = checkpoint(router, x, use_reentrant=False)
    BALANCE_TERMS.append(balance)  # culprit
    return output


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

stem, router = nn.Linear(16, 1024), Router()
for step in range(args.steps):
    hidden = stem(torch.randn(128, 16))  # site
    loss = routed(router, hidden).pow(2).mean()
    loss.backward()
    if args.fixed:
        BALANCE_TERMS.clear()
print(f"loss {loss.item():.4f}")
