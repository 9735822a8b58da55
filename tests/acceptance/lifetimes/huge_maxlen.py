"""A debugging history that is bounded in name only: a million entries of 1 MiB."""

from collections import deque

import torch

model = torch.nn.Linear(64, 4096)
history = deque(maxlen=1_000_000)
for _ in range(200):
    model.zero_grad()
    output = model(torch.randn(64, 64))
    output.square().mean().backward()
    history.append(output.detach())  # culprit
