"""Keeps copies of the three best sets of weights in a heap."""

import argparse
import heapq

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(512, 256)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    best = []
    for step in range(args.steps):
        loss = model(torch.randn(16, 512)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        heapq.heappush(best, (-loss.item(), step, model.weight.detach().clone()))
        if len(best) > 3:
            heapq.heappop(best)
    print(f"best loss {-max(best)[0]:.4f}")


if __name__ == "__main__":
    main()
