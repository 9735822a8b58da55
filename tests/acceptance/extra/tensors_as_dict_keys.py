"""Remembers the score of each input, so that a repeated one is not scored again."""

import argparse

import torch
from torch import nn


class Scorer:
    def __init__(self, by_value):
        self.model = nn.Linear(1024, 1).requires_grad_(False)
        self.by_value = by_value
        self.memo = {}

    def score(self, features):
        key = hash(features.numpy().tobytes()) if self.by_value else features
        if key not in self.memo:
            self.memo[key] = self.model(features).mean().item()  # culprit
        return self.memo[key]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    scorer = Scorer(by_value=args.fixed)
    for step in range(args.steps):
        features = torch.full((96, 1024), step / 10)  # site
        score = scorer.score(features)
    print(f"score {score:.4f}")


if __name__ == "__main__":
    main()
