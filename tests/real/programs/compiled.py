"""Trains a model under torch.compile, and scores it on held-out data after each step."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)

    model = torch.compile(nn.Sequential(nn.Linear(32, 512), nn.GELU(), nn.Linear(512, 1)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    held_out = torch.randn(64, 32)
    scores = []
    for step in range(30):
        optimizer.zero_grad()
        model(torch.randn(64, 32)).pow(2).mean().backward()
        optimizer.step()
        score = model(held_out).pow(2).mean()  # site
        scores.append(score if args.leak else score.item())  # culprit
    print(f"best score {min(scores):.4f}")


if __name__ == "__main__":
    main()
