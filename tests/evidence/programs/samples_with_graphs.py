"""Keeps a generator's samples every 25th step. They outweigh what their graphs have saved."""

import sys

import torch
from torch import nn

detaches = sys.argv[1] == "detached"
generator = nn.Sequential(nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 784), nn.Tanh())
optimizer = torch.optim.Adam(generator.parameters())
noise = torch.randn(32, 16)
samples = []
for step in range(200):
    optimizer.zero_grad()
    generator(torch.randn(32, 16)).square().mean().backward()
    optimizer.step()
    if step % 25 == 0:
        images = generator(noise)
        samples.append(images.detach() if detaches else images)
