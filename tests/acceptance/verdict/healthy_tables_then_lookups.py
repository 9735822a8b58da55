"""Computes a table for each size at start-up, and then answers many cheap requests from them."""

import torch

embed = torch.nn.Linear(1, 512).requires_grad_(False)
tables = {}
for size in range(2048, 4096, 256):
    positions = torch.arange(size).float().unsqueeze(1)
    tables[size] = embed(positions).sin().mul(0.5)
sizes = list(tables)
for request in range(2000):
    answer = tables[sizes[request % len(sizes)]][request].sum()
