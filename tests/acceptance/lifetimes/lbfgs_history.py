"""Healthy: L-BFGS keeps its last `history_size` (default 100) updates, and is still filling them when the fit ends."""

import torch
from torch import nn

torch.manual_seed(0)
x = torch.linspace(-3, 3, 64).unsqueeze(1)
y = torch.sin(3 * x)
net = nn.Sequential(nn.Linear(1, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 1))
optimizer = torch.optim.LBFGS(net.parameters(), max_iter=4, line_search_fn="strong_wolfe")


def objective():
    optimizer.zero_grad()
    error = (net(x) - y).square().mean()
    error.backward()
    return error


for _ in range(20):
    optimizer.step(objective)
print(len(next(iter(optimizer.state.values()))["old_dirs"]), "of 100 kept")
