"""Queues two camera frames for each one that it classifies."""

import argparse
import collections

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.AdaptiveAvgPool2d(4), nn.Flatten(0), nn.Linear(64, 10)).requires_grad_(False)
    backlog = collections.deque(maxlen=3 if args.fixed else None)
    for step in range(args.steps):
        for camera in ("left", "right"):
            backlog.append(torch.rand(4, 128, 128))  # site culprit
        label = model(backlog.popleft()).argmax().item()
    print(f"label {label}")


if __name__ == "__main__":
    main()
