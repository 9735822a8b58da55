# type: ignore  # what PyTorch annotates differs from one release to the next
"""Train a tiny MLP, and keep an evaluation loss with its graph each step: survivors and snapshots to pay for."""

import sys

import torch
from stopwatch import timed_loop
from torch import nn

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(16, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 4))
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
batches = [(torch.randn(32, 16), torch.randint(4, (32,))) for _ in range(64)]

history = []
total = 0.0
with timed_loop():
    for step in range(steps):
        x, y = batches[step % len(batches)]
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        total += loss.item()
        history.append(nn.functional.cross_entropy(model(x), y))

print(f"checksum={total:.6f}")
