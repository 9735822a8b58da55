"""Trains one head, and averages the score of a second, checkpointed head for the log."""

import argparse

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    trunk, head = nn.Linear(16, 1024), nn.Linear(1024, 1)
    critic = nn.Sequential(nn.Linear(1024, 8), nn.Tanh(), nn.Linear(8, 1))
    scores = []
    for step in range(args.steps):
        features = trunk(torch.randn(128, 16))  # site
        score = checkpoint(critic, features, use_reentrant=True).mean()
        head(features).pow(2).mean().backward()
        scores.append(score.item() if args.fixed else score)  # culprit
    print(f"score {sum(scores) / len(scores):.4f}")


if __name__ == "__main__":
    main()
