"""Trains a recurrent cell, with a backward pass and a detach after every six readings."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=95)
    args = parser.parse_args()
    torch.manual_seed(0)

    cell = nn.GRUCell(16, 128)
    optimizer = torch.optim.Adam(cell.parameters())
    hidden, loss = torch.zeros(128, 128), 0
    for step in range(1, args.steps + 1):
        hidden = cell(torch.randn(128, 16), hidden)
        loss = loss + hidden.pow(2).mean()
        if step % 6 == 0:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            hidden, loss = hidden.detach(), 0
    print(f"state {hidden.mean().item():.4f}")


if __name__ == "__main__":
    main()
