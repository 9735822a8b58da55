"""Keeps 90 bytes of each request, among so many tensors that small blocks soon have no stack."""

import torch

model, log = torch.nn.Linear(8, 8), []
for request in range(3000):
    with torch.no_grad():
        model(torch.ones(8)).split(2)
    log.append(bytes(57 + request % 2))
