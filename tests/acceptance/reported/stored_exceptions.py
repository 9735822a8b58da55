"""Scores requests, skipping the ones that fail a range check, and lists the failures."""

import argparse

import torch
from torch import nn


@torch.no_grad()
def score(model, request):
    features = model(request)  # site
    if features.abs().max() > 1:
        raise ValueError("features out of range")
    return features.mean().item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(8, 1024)
    failures = []
    for step in range(args.steps):
        try:
            score(model, torch.randn(128, 8))
        except ValueError as error:
            if args.fixed:
                failures.append((step, str(error)))
            else:
                failures.append((step, error))  # culprit
    print(f"{len(failures)} requests failed")


if __name__ == "__main__":
    main()
