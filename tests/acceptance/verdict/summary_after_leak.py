"""Keeps every frame though it reads only the last few, and ends with a line that sums them up."""

import torch

net = torch.nn.Linear(256, 256)
frames = []
for _step in range(120):
    with torch.no_grad():
        frames.append(net(torch.randn(64, 256)))
        smooth = torch.stack(frames[-3:]).mean(0)
print(sum(frame.abs().mean() for frame in frames[-10:]))
