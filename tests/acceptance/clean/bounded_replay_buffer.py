"""Trains on samples from a bounded replay buffer."""

import argparse
import collections
import random

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    random.seed(0)
    model = nn.Linear(1024, 1)
    replay = collections.deque(maxlen=max(1, args.steps // 3))
    for step in range(args.steps):
        replay.append(torch.randn(128, 1024))
        loss = model(random.choice(replay)).pow(2).mean()
        model.zero_grad()
        loss.backward()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
