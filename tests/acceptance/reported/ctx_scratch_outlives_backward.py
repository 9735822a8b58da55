"""Trains a gated unit written as a custom Function and keeps the epoch's losses."""

import argparse

import torch
from torch import nn


class Gated(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.gate = torch.sigmoid(x)  # site culprit
        ctx.save_for_backward(x)
        return x * ctx.gate

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * ctx.gate * (1 + x * (1 - ctx.gate))


class Trainer:
    def __init__(self):
        self.layer = nn.Linear(32, 1024)
        self.epoch_losses = []

    def fit_batch(self, batch):
        loss = Gated.apply(self.layer(batch)).pow(2).mean()
        self.layer.zero_grad()
        loss.backward()
        if args.fixed:
            self.epoch_losses.append(loss.item())
        else:
            self.epoch_losses.append(loss)  # culprit


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

trainer = Trainer()
for step in range(args.steps):
    trainer.fit_batch(torch.randn(128, 32))
print(f"mean loss {sum(trainer.epoch_losses) / args.steps:.4f}")
