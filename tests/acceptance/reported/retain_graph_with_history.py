"""Back-propagates a reconstruction loss and a sparsity loss separately and logs both."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

encoder = nn.Sequential(nn.Linear(8, 1024), nn.Sigmoid())
decoder = nn.Linear(1024, 8)
curves = {"reconstruction": [], "sparsity": []}
for step in range(args.steps):
    batch = torch.randn(128, 8)
    code = encoder(batch)  # site
    losses = {"sparsity": code.sum() / code.numel(), "reconstruction": F.mse_loss(decoder(code), batch)}
    for name, loss in losses.items():
        if args.fixed:
            loss.backward(retain_graph=name == "sparsity")
            curves[name].append(loss.item())
        else:
            loss.backward(retain_graph=True)
            curves[name].append(loss)  # culprit
print({name: f"{values[-1]:.4f}" for name, values in curves.items()})
