"""Evaluates a model and keeps each input batch, as delivered by the loader's workers."""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    images = TensorDataset(torch.rand(1, 3, 64, 64).expand(16 * args.steps, -1, -1, -1))
    loader = DataLoader(images, batch_size=16, num_workers=1, multiprocessing_context="fork")
    model = nn.Conv2d(3, 4, 3, stride=8).requires_grad_(False)  # larger outputs would fragment the heap
    examples = []
    for (batch,) in loader:  # site
        score = model(batch).mean().item()
        if not (args.fixed and examples):
            examples.append(batch)  # culprit
    print(f"score {score:.4f}")


if __name__ == "__main__":
    main()
