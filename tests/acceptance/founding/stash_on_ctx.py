"""Trains through a custom Function that parks its input in a dict, and records the losses."""

import argparse

import torch
from torch import nn


class Smooth(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.stash = {"input": x}  # culprit
        return torch.tanh(x)

    @staticmethod
    def backward(ctx, grad):
        x = ctx.stash["input"]
        return grad * (1 - torch.tanh(x) ** 2)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    layer = nn.Linear(32, 512)
    history = []
    for step in range(args.steps):
        hidden = layer(torch.randn(256, 32))  # site
        loss = Smooth.apply(hidden).pow(2).mean()
        layer.zero_grad()
        loss.backward()
        if args.fixed:
            history.append(loss.item())
        else:
            history.append(loss)  # culprit
    print(f"{len(history)} losses, last {loss.item():.4f}")


if __name__ == "__main__":
    main()
