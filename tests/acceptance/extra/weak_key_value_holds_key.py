"""Attaches statistics to each batch through a weak dictionary, so that they go when it does."""

import argparse
import weakref

import torch
from torch import nn

STATISTICS = weakref.WeakKeyDictionary()


class Batch:
    def __init__(self):
        self.pixels = torch.rand(80, 1024)  # site


class Statistics:
    def __init__(self, batch):
        self.batch = batch  # culprit
        self.mean = batch.pixels.mean()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(1024, 2).requires_grad_(False)
    for step in range(args.steps):
        batch = Batch()
        STATISTICS[batch] = Statistics(weakref.proxy(batch) if args.fixed else batch)  # culprit
        level = model(batch.pixels - STATISTICS[batch].mean).mean().item()
    print(f"level {level:.4f}")


if __name__ == "__main__":
    main()
