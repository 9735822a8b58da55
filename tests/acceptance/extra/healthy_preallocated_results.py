"""Writes the features of each batch into one array that was allocated at the start."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(16, 2048).requires_grad_(False)
    features = torch.empty(args.steps, 256, 2048)
    for step in range(args.steps):
        features[step] = model(torch.randn(256, 16))
    print(f"mean {features.mean().item():.4f}")


if __name__ == "__main__":
    main()
