"""Usage: loader.py START_METHOD. Two epochs, each with a new worker that leaks; the parent's ballast is not theirs."""

import sys

import torch


class Leaky(torch.utils.data.Dataset):
    def __init__(self):
        self.seen = []

    def __len__(self):
        return 50

    def __getitem__(self, index):
        self.seen.append(torch.ones(50_000))
        return torch.full((4,), float(index))


if __name__ == "__main__":
    ballast = torch.ones(20_000_000)
    loader = torch.utils.data.DataLoader(Leaky(), num_workers=1, multiprocessing_context=sys.argv[1])
    total = 0.0
    for epoch in range(2):
        for batch in loader:
            total += batch.sum().item()
    print(total)
