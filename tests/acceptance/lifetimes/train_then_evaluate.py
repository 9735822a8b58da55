"""Healthy: trains, then collects test logits under no_grad to compute accuracy."""

import torch

model = torch.nn.Linear(64, 1000)
for _ in range(40):
    model.zero_grad()
    model(torch.randn(128, 64)).square().mean().backward()
logits = []
with torch.no_grad():
    for _ in range(79):  # 10,000 test images
        logits.append(model(torch.randn(128, 64)))
print((torch.cat(logits).argmax(1) == 0).float().mean().item())
