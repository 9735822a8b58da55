"""Each image gets a code of its own, and one optimizer is given them all."""

import sys

import torch

decoder = torch.nn.Linear(256, 64).requires_grad_(False)
optimizer = torch.optim.Adam([torch.zeros(1, requires_grad=True)], 0.1)
for _ in range(20):
    target = torch.randn(64, 64)
    code = torch.randn(64, 256, requires_grad=True)  # culprit
    if "--fixed" in sys.argv:
        optimizer = torch.optim.Adam([code], 0.1)
    else:
        optimizer.add_param_group({"params": [code]})
    for _ in range(3):
        optimizer.zero_grad()
        (decoder(code) - target).square().mean().backward()
        optimizer.step()
