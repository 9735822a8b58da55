"""Embeds documents and keeps the first token's vector of each."""

import argparse

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    encoder = nn.Sequential(nn.Embedding(1000, 32), nn.Linear(32, 128), nn.LayerNorm(128))
    embeddings = []
    with torch.no_grad():
        for step in range(args.steps):
            hidden = encoder(torch.randint(1000, (1, 1024)))  # site
            if args.fixed:
                embeddings.append(hidden[:, 0].clone())
            else:
                embeddings.append(hidden[:, 0])  # culprit
    print(tuple(torch.cat(embeddings).shape))


if __name__ == "__main__":
    main()
