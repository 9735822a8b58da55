"""Leaks in each of an optimizer's 20 steps, between two far longer loops that also compute with tensors."""

import torch

model = torch.nn.Linear(16, 1024)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
history = []

for _ in range(2000):
    torch.ones(16).sum()
for _ in range(20):
    for _ in range(3):
        output = model(torch.ones(64, 16))
        output.sum().backward()
    optimizer.step()
    history.append(output.detach())
for _ in range(2000):
    torch.ones(16).sum()
