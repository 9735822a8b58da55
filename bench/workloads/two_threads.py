# type: ignore  # what PyTorch annotates differs from one release to the next
"""Train two tiny MLPs at once, each on a thread of its own."""

import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from stopwatch import timed_loop
from torch import nn

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
torch.set_num_threads(1)
torch.manual_seed(0)


def train(model, optimizer):
    total = 0.0
    for step in range(steps):
        x, y = batches[step % len(batches)]
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total


models = [nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4)) for _ in range(2)]
optimizers = [torch.optim.Adam(model.parameters(), lr=1e-3) for model in models]
batches = [(torch.randn(8, 16), torch.randint(4, (8,))) for _ in range(64)]

with timed_loop(), ThreadPoolExecutor(len(models)) as pool:
    total = sum(pool.map(train, models, optimizers))

print(f"checksum={total:.6f}")
