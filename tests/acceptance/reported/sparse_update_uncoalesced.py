"""Applies shuffled sparse updates to a sparse weight table."""

import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

rows, width = 2048, 64
weights = torch.sparse_coo_tensor(torch.arange(rows)[None], torch.randn(rows, width), (rows, width))
for step in range(args.steps):
    touched = torch.randperm(rows)[None]
    update = torch.sparse_coo_tensor(touched, torch.randn(rows, width), (rows, width))
    weights.add_(update, alpha=-0.01)  # site culprit
    if args.fixed:
        weights = weights.coalesce()
print(f"norm {weights.to_dense().norm().item():.2f}")
