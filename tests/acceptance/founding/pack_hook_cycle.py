"""Trains a conv net whose blocks route saved activations through pack/unpack hooks."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, detach_packed):
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 3, padding=1)
        self.norm = nn.BatchNorm2d(8)
        self.detach_packed = detach_packed

    def forward(self, x):
        def pack(tensor):
            if self.detach_packed:
                return x.detach(), tensor.detach()
            return x, tensor  # culprit

        def unpack(packed):
            return packed[1]

        y = self.conv(x)  # site
        with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
            return F.relu(self.norm(y), inplace=True)  # site


class Net(nn.Module):
    def __init__(self, detach_packed):
        super().__init__()
        self.trunk = Block(detach_packed)
        self.side = Block(detach_packed)

    def forward(self, x):
        x = self.trunk(x)
        return x, self.side(x)


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

model = Net(args.fixed)
images = torch.randn(2, 8, 64, 64)
for step in range(args.steps):
    features, side_features = model(images)
    loss = (features - 1).mean()
    model.zero_grad()
    loss.backward()
print(f"loss {loss.item():.4f}")
