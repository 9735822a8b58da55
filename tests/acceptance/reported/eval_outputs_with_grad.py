"""Scores a validation set and computes the class histogram at the end."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(128, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 2))
    model.eval()
    predictions = []
    with torch.set_grad_enabled(not args.fixed):
        for step in range(args.steps):
            batch = torch.randn(64, 128)  # site
            logits = model(batch)  # site
            if args.fixed:
                predictions.append(logits.argmax(1).bincount(minlength=2))
            else:
                predictions.append(logits)  # culprit
    if args.fixed:
        print(sum(predictions).tolist())
    else:
        print(torch.cat(predictions).argmax(1).bincount(minlength=2).tolist())


if __name__ == "__main__":
    main()
