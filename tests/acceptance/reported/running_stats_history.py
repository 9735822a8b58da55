"""Trains with a hand-written normalisation layer that tracks a running variance."""

import argparse

import torch
from torch import nn


class RunningNorm(nn.Module):
    def __init__(self, width, detach_stats):
        super().__init__()
        self.detach_stats = detach_stats
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x):
        unbiased = x.var(0)
        if self.detach_stats:
            unbiased = unbiased.detach()
        self.running_var = 0.9 * self.running_var + 0.1 * unbiased  # culprit
        return (x - x.mean(0)) / (x.var(0, unbiased=False) + 1e-5).sqrt()


class Net(nn.Module):
    def __init__(self, detach_stats):
        super().__init__()
        self.embed = nn.Linear(32, 512)
        self.norm = RunningNorm(512, detach_stats)
        self.head = nn.Linear(512, 1)

    def forward(self, x):
        hidden = self.embed(x)  # site
        return self.head(self.norm(hidden).relu())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = Net(args.fixed)
    for step in range(args.steps):
        loss = model(torch.randn(256, 32)).pow(2).mean()
        model.zero_grad()
        loss.backward()
    print(f"running variance {model.norm.running_var.mean().item():.4f}")


if __name__ == "__main__":
    main()
