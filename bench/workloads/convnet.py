# type: ignore  # what PyTorch annotates differs from one release to the next
"""Train a small residual CNN on fixed random 32x32 images."""

import sys

import torch
from stopwatch import timed_loop
from torch import nn


def conv_bn(c_in, c_out, stride=1):
    return nn.Sequential(nn.Conv2d(c_in, c_out, 3, stride, padding=1, bias=False), nn.BatchNorm2d(c_out))


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.body = nn.Sequential(conv_bn(channels, channels), nn.ReLU(), conv_bn(channels, channels))

    def forward(self, x):
        return torch.relu(x + self.body(x))


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100
torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Sequential(
    conv_bn(3, 16),
    nn.ReLU(),
    Residual(16),
    conv_bn(16, 32, stride=2),
    nn.ReLU(),
    Residual(32),
    conv_bn(32, 64, stride=2),
    nn.ReLU(),
    Residual(64),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(64, 10),
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
batches = [(torch.randn(16, 3, 32, 32), torch.randint(10, (16,))) for _ in range(8)]

total = 0.0
with timed_loop():
    for step in range(steps):
        x, y = batches[step % len(batches)]
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        total += loss.item()

print(f"checksum={total:.6f}")
