"""Copies the weights after each epoch, to restore the best ones at the end."""

import argparse
import copy

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=60)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(1024, 512)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    candidates = []
    for epoch in range(args.steps // 5):
        for index in range(5):
            loss = model(torch.randn(4, 1024)).pow(2).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        weights = copy.deepcopy(model.state_dict())  # site
        candidates.append((loss.item(), epoch, weights))  # culprit
        if args.fixed:
            candidates = [min(candidates)]
    model.load_state_dict(min(candidates)[2])
    print(f"best loss {min(candidates)[0]:.4f}")


if __name__ == "__main__":
    main()
