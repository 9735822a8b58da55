"""Sums the losses of ten micro-batches before each update."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(32, 1024), nn.ReLU(), nn.Linear(1024, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    window_loss, updates = 0.0, 0
    for step in range(args.steps):
        window_loss = window_loss + model(torch.randn(128, 32)).pow(2).mean()
        if step % 10 == 9:
            window_loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            window_loss, updates = 0.0, updates + 1
    print(f"{updates} updates")


if __name__ == "__main__":
    main()
