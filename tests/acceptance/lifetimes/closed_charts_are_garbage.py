"""Healthy: each epoch opens a chart in a registry, and closes it. Closed charts are cycles that await the collector."""

import torch
from torch import nn

OPEN = {}


class Mark:
    def __init__(self, chart):
        self.chart, self.points = chart, bytearray(400)


class Chart:
    def __init__(self):
        self.marks, self.canvas = [], None

    def add(self, count):
        self.marks += [Mark(self) for _ in range(count)]

    def render(self):
        self.canvas = bytearray(6 << 20)
        return len([[i] for i in range(5000)])


net = nn.Linear(64, 1)
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
for epoch in range(6):
    optimizer.zero_grad()
    net(torch.randn(32, 64)).square().mean().backward()
    optimizer.step()
    OPEN[1] = Chart()
    OPEN[1].add(300)
    OPEN[1].render()
    del OPEN[1]
