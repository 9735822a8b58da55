"""Keeps the last position's logits of each sequence as a NumPy array."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Embedding(100, 16), nn.Linear(16, 512))
    last_logits = []
    with torch.inference_mode():
        for step in range(args.steps):
            logits = model(torch.randint(100, (256,)))  # site
            row = logits.numpy()[-1]
            last_logits.append(row.copy() if args.fixed else row)  # culprit
    print(f"peak {max(row.max() for row in last_logits):.4f}")


if __name__ == "__main__":
    main()
