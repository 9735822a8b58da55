"""Trains for some epochs, with validation, and files each batch with its loss for later mining."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=40)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(1024, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    held_out = torch.randn(16, 1024)
    mined = {}
    for epoch in range(args.steps // 8):
        for index in range(8):
            batch = torch.randn(64, 1024)  # site
            loss = model(batch).pow(2).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            mined[epoch, index] = (loss.item(), None if args.fixed else batch)  # culprit
        with torch.no_grad():
            print(f"epoch {epoch}: {model(held_out).pow(2).mean().item():.4f}")


if __name__ == "__main__":
    main()
