"""Logs gradient-times-activation for a hidden layer with a tensor hook."""

import argparse

import torch
from torch import nn


def train_step(first, second, stats, fixed):
    hidden = first(torch.randn(128, 32))  # site
    captured = hidden.detach() if fixed else hidden

    def remember(grad):
        stats["importance"] = (grad * captured).abs().sum().item()

    hidden.register_hook(remember)  # culprit
    second(hidden).pow(2).mean().backward()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    first, second = nn.Linear(32, 1024), nn.Linear(1024, 4)
    stats = {}
    for step in range(args.steps):
        train_step(first, second, stats, args.fixed)
    print(f"importance {stats['importance']:.4f}")


if __name__ == "__main__":
    main()
