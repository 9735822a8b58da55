"""Arranges for the latest weights to be summarised when the program ends."""

import argparse
import atexit
import functools

import torch
from torch import nn


def summarise(step, weights):
    print(f"step {step}: norm {weights.norm().item():.4f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(512, 192)
    farewell = None
    for step in range(args.steps):
        model.zero_grad()
        model(torch.randn(8, 512)).pow(2).mean().backward()
        if args.fixed and farewell:
            atexit.unregister(farewell)
        weights = model.weight.detach().clone()  # site
        farewell = functools.partial(summarise, step, weights=weights)
        atexit.register(farewell)  # culprit


if __name__ == "__main__":
    main()
