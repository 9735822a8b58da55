"""Checks shapes with one large batch, keeps that result by accident, then trains without growing."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(256, 1024), nn.Tanh(), nn.Linear(1024, 1))
    sanity_check = model(torch.randn(4096, 256)).mean()  # site culprit
    for step in range(args.steps):
        model.zero_grad()
        loss = model(torch.randn(8, 256)).pow(2).mean()
        loss.backward()
    print(f"check {sanity_check.item():.4f}, loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
