"""Refines an image step by step; each state can be undone once."""

import argparse

import torch
from torch import nn


class State:
    __slots__ = ("image", "parent")

    def __init__(self, image, parent):
        self.image = image
        self.parent = parent  # culprit


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    blur = nn.AvgPool2d(3, stride=1, padding=1)
    state = State(torch.rand(1, 256, 256), None)
    for step in range(args.steps):
        image = blur(state.image)  # site
        if args.fixed:
            state.parent = None
        state = State(image, state)  # culprit
    print(f"change {(state.image - state.parent.image).abs().mean().item():.4f}")


if __name__ == "__main__":
    main()
