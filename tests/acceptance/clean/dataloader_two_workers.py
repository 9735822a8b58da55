"""Trains on synthetic images from a DataLoader with two workers."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __len__(self):
        return 100000

    def __getitem__(self, index):
        return torch.rand(3, 64, 64), index % 10


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    batches = iter(DataLoader(Images(), batch_size=8, num_workers=2, multiprocessing_context="fork"))
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 64 * 64, 10))
    for step in range(args.steps):
        images, labels = next(batches)
        loss = F.cross_entropy(model(images), labels)
        model.zero_grad()
        loss.backward()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
