"""Fits a model briefly and then serves; each request leaves 128 KiB in a log that nothing reads."""

import torch
from torch import nn

model = nn.Linear(64, 1024)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
for _ in range(30):
    optimizer.zero_grad()
    model(torch.randn(32, 64)).square().mean().backward()
    optimizer.step()

audit = []


@torch.no_grad()
def handle(request):
    scores = model(request)
    audit.append(scores)  # culprit
    return scores.argmax(1).tolist()


for _ in range(100):
    handle(torch.randn(32, 64))
