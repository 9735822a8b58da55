"""A unit-test-sized model whose logged losses keep their history: few bytes here, gigabytes at full size."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(4, 1)
    losses = []
    for step in range(args.steps):
        loss = model(torch.randn(2, 4)).pow(2).mean()  # site
        loss.backward()
        losses.append(loss.detach() if args.fixed else loss)  # culprit
    print(f"last loss {losses[-1].item():.4f}")


if __name__ == "__main__":
    main()
