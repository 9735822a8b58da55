"""Two steps of six checkpointed blocks."""

import torch
from torch.utils.checkpoint import checkpoint

blocks = torch.nn.ModuleList(torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()) for _ in range(6))
opt = torch.optim.AdamW(blocks.parameters())


def train():
    for _ in range(2):
        x = torch.randn(64, 256, requires_grad=True)
        for b in blocks:
            x = checkpoint(b, x, use_reentrant=False)
        x.square().mean().backward()
        opt.step()
        opt.zero_grad()


train()
