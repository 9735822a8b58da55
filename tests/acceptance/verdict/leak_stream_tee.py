"""Peek at a generator of batches to size the model, then train on it."""

import itertools
import sys

import torch


def batches(n):
    for _ in range(n):
        x = torch.randn(128, 256)
        yield x


peek, stream = itertools.tee(batches(150))  # culprit
width = next(peek).shape[1]
if "--fixed" in sys.argv:
    stream = batches(150)
model = torch.nn.Linear(width, 1)
opt = torch.optim.SGD(model.parameters(), 0.01)
for batch in stream:
    opt.zero_grad()
    loss = (model(batch) - batch[:, :1]).square().mean()
    loss.backward()
    opt.step()
print(loss.item())
