"""Loads plain records, and turns them into tensors in one line."""

import os

import torch

records = []
for _ in range(60):
    records.append(os.urandom(100_000))
headers = [torch.tensor(list(record[:64])) for record in records]
print(torch.stack(headers).shape)
