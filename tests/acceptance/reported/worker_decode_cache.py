"""Trains on frames from video clips that the dataset decodes and caches in its workers."""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Clips(Dataset):
    def __init__(self, count, cache_limit):
        self.count = count
        self.cache_limit = cache_limit
        self.decoded = {}

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if index not in self.decoded:
            if self.cache_limit and len(self.decoded) >= self.cache_limit:
                del self.decoded[next(iter(self.decoded))]
            self.decoded[index] = torch.rand(32, 3, 32, 32)  # site culprit
        return self.decoded[index][0].clone()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    dataset = Clips(2 * args.steps, cache_limit=2 if args.fixed else None)
    loader = DataLoader(dataset, batch_size=2, num_workers=2, multiprocessing_context="fork")
    model = nn.Conv2d(3, 4, 3)
    for step, frames in zip(range(args.steps), loader):
        loss = model(frames).pow(2).mean()
        loss.backward()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
