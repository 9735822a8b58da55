"""Runs a recurrent cell over an endless stream, and trains only its read-out."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    cell, readout = nn.RNNCell(16, 256), nn.Linear(256, 1)
    hidden = torch.zeros(256, 256)
    for step in range(args.steps):
        reading = torch.randn(256, 16)
        hidden = cell(reading, hidden)  # site culprit
        loss = readout(hidden.detach()).pow(2).mean()
        readout.zero_grad()
        loss.backward()
        if args.fixed:
            hidden = hidden.detach()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
