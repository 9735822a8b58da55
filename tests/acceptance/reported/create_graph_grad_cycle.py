"""Measures the slope of a frozen field at random points, keeping the gradient differentiable."""

import argparse

import torch
from torch import nn


def mean_slope(field, fixed):
    points = torch.randn(128, 4, requires_grad=True)
    energy = field(points).sum()  # site
    if fixed:
        (slope,) = torch.autograd.grad(energy, points, create_graph=True)
    else:
        energy.backward(create_graph=True)  # site culprit
        slope = points.grad
    return slope.norm(dim=1).mean().item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    field = nn.Sequential(nn.Linear(4, 512), nn.Tanh(), nn.Linear(512, 1)).requires_grad_(False)
    for step in range(args.steps):
        value = mean_slope(field, args.fixed)
    print(f"mean slope {value:.4f}")


if __name__ == "__main__":
    main()
