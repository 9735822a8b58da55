"""Ranks positions by the gradient that reaches their position embeddings."""

import argparse

import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.positions = nn.Parameter(torch.randn(1024, 256))
        self.score = nn.Linear(256, 1)
        self.tracked = []

    def forward(self, tokens):
        used = self.positions[: len(tokens)]
        used.retain_grad()
        self.tracked.append(used)  # culprit
        return self.score(torch.tanh(tokens + used)).sum()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = Encoder()
    for step in range(args.steps):
        total = model(torch.randn(512, 256))
        total.backward()  # site
        strongest = model.tracked[-1].grad.norm(dim=1).argmax().item()
        if args.fixed:
            model.tracked.clear()
    print(f"strongest position {strongest}")


if __name__ == "__main__":
    main()
