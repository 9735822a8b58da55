"""Collects predictions as NumPy arrays, in several ways. All but one list are used afterwards."""

import numpy as np
import torch

model = torch.nn.Linear(16, 1024).requires_grad_(False)
aliases, copies, rows, tensor_rows, unread = [], [], [], [], []
for _ in range(30):
    aliases.append(model(torch.ones(64, 16)).numpy())
    copies.append(np.exp(model(torch.ones(64, 16)).numpy()))
    rows.extend(model(torch.ones(64, 16)).numpy())
    tensor_rows.extend(model(torch.ones(64, 16)))
    unread.append(np.ones((64, 1024), np.float32))
np.concatenate(aliases)
np.stack(copies)
np.array(rows)
torch.stack(tensor_rows)
