"""Builds a small search tree on each step, and collects garbage on every fourth."""

import argparse
import gc

import torch
from torch import nn


class Node:
    def __init__(self, state, parent=None):
        self.state, self.parent, self.children = state, parent, []
        if parent:
            parent.children.append(self)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=39)
    args = parser.parse_args()
    torch.manual_seed(0)

    dynamics = nn.Linear(256, 256).requires_grad_(False)
    gc.freeze()
    for step in range(args.steps):
        root = Node(torch.randn(64, 256))
        value = max(Node(dynamics(root.state + action), root).state.mean().item() for action in range(3))
        if step % 4 == 3:
            gc.collect()
    print(f"value {value:.4f}")


if __name__ == "__main__":
    main()
