"""Watches the gradient that flows into a layer."""

import argparse

import torch
from torch import nn


class GradientWatch:
    def __init__(self, window):
        self.window = window
        self.seen = []

    def record(self, module, grad_input, grad_output):
        self.seen.append(grad_output[0].abs())  # site culprit
        if self.window:
            del self.seen[: -self.window]
        module.drift = (self.seen[-1].mean() - self.seen[0].mean()).item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(16, 16), nn.Linear(16, 1024), nn.Tanh(), nn.Linear(1024, 1))
    model[1].register_full_backward_hook(GradientWatch(2 if args.fixed else None).record)
    for step in range(args.steps):
        model.zero_grad()
        model(torch.randn(64, 16)).pow(2).mean().backward()
    print(f"drift {model[1].drift:.6f}")


if __name__ == "__main__":
    main()
