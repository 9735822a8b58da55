"""A queue of keys that is trimmed along the wrong axis. Each step's graph saves the one before."""

import torch
from torch import nn

model = nn.Linear(64, 128)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
queue = torch.randn(64, 128)
for _step in range(40):
    keys = model(torch.randn(64, 64))
    loss = (keys @ queue.t()).tanh().mean()
    queue = torch.cat([keys.detach(), queue])[:, :512]
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
