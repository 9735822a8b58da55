"""Decodes some requests token by token, with a cache that grows until the request ends."""

import argparse

import torch
from torch import nn


def decode(project, length):
    token = torch.randn(32, 1, 256)
    cache = []
    for position in range(length):
        cache.append(project(token))
        keys = torch.cat(cache, 1)
        token = (token @ keys.mT).softmax(-1) @ keys
    return token.mean().item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=14)
    args = parser.parse_args()
    torch.manual_seed(0)

    project = nn.Linear(256, 256).requires_grad_(False)
    for request in range(args.steps):
        level = decode(project, (14, 22, 9, 18)[request % 4])
    print(f"level {level:.4f}")


if __name__ == "__main__":
    main()
