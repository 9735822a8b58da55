"""Collects predictions as NumPy arrays, in several ways. All but one list are used afterwards."""

import io
import tempfile

import numpy as np
import torch

model = torch.nn.Linear(16, 1024).requires_grad_(False)
aliases, copies, rows, tensor_rows, unread = [], [], [], [], []
zipped, saved = [], []
for _ in range(30):
    aliases.append(model(torch.ones(64, 16)).numpy())
    copies.append(np.exp(model(torch.ones(64, 16)).numpy()))
    rows.extend(model(torch.ones(64, 16)).numpy())
    tensor_rows.extend(model(torch.ones(64, 16)))
    zipped.append(model(torch.ones(64, 16)).numpy())
    saved.append(np.zeros((64, 1024), np.float32))
    unread.append(np.ones((64, 1024), np.float32))
np.concatenate(aliases)
np.stack(copies)
np.array(rows)
torch.stack(tensor_rows)
np.savez(io.BytesIO(), *zipped)
with tempfile.TemporaryFile() as file:
    list(map(np.save, [file] * len(saved), saved))
