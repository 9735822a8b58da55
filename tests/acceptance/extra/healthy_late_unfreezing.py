"""Trains the head alone at first, and then the whole model."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 4))
    model[0].requires_grad_(False)
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(args.steps):
        if step == args.steps * 2 // 3:
            model[0].requires_grad_(True)
        loss = model(torch.randn(16, 512)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
