"""Healthy training through time. A short deque keeps the nodes of graphs whose tensors backward has freed."""

import collections

import torch

cell = torch.nn.RNNCell(16, 64)
optimizer = torch.optim.Adam(cell.parameters())
recent = collections.deque(maxlen=20)
for _ in range(10):
    hidden = None
    for _ in range(30):
        hidden = cell(torch.randn(32, 16), hidden)
    loss = hidden.pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    recent.append(loss)
