"""Calibrates a model layer by layer, with a hook that is removed again."""

import torch
from torch import nn

layers = nn.ModuleList(nn.Sequential(nn.Linear(512, 512), nn.GELU()) for _ in range(6))


class Moments:
    def __init__(self):
        self.total = torch.zeros(512, 512)

    def add(self, layer, inputs, output):
        self.total += inputs[0].T @ inputs[0]


@torch.no_grad()
def calibrate():
    batches = [torch.randn(1024, 512) for _ in range(4)]
    for layer in layers:
        moments = Moments()
        handle = layer[0].register_forward_hook(moments.add)
        for batch in batches:
            layer(batch)
        handle.remove()
        batches = [layer(batch) for batch in batches]


calibrate()
