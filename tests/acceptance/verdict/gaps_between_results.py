"""Collects predictions between large temporaries, which leaves gaps in malloc's heap, and then joins them."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 2048), nn.ReLU(), nn.Linear(2048, 256))
outputs = []
with torch.no_grad():
    for _batch in range(40):
        outputs.append(model(torch.randn(256, 256)))
print(torch.cat(outputs).mean().item())
