"""Steers a model with a different offset for each request."""

import argparse

import torch
from torch import nn


def steer(layer, offset):
    def add_offset(module, inputs):
        return (inputs[0] + offset,)

    return layer.register_forward_pre_hook(add_offset)  # culprit


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(32, 512), nn.ReLU(), nn.Linear(512, 4))
    with torch.no_grad():
        for step in range(args.steps):
            handle = steer(model[2], 0.01 * torch.randn(128, 512))  # site
            level = model(torch.randn(128, 32)).mean().item()
            if args.fixed:
                handle.remove()
    print(f"level {level:.4f}")


if __name__ == "__main__":
    main()
