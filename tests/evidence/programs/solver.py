"""Healthy training through a solver, whose nodes keep tuples that Python goes on to recycle."""

import torch
from torch import nn


class Assign(torch.autograd.Function):
    @staticmethod
    def forward(ctx, table, value, index):
        ctx.index = index
        table.data[index] = value
        return table

    @staticmethod
    def backward(ctx, grad):
        return grad, grad[ctx.index], None


class Field(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.calls = nn.Linear(16, 16), 0

    def forward(self, y):
        self.calls += 1
        return self.layer(y).tanh()


def solve(field, y, rounds):
    for _ in range(rounds):
        slopes = torch.zeros(1000, 16, 6)
        for stage in range(6):
            slopes = Assign.apply(slopes, field(y), (..., stage))
        y = y + slopes.sum(-1) / 100
    return y


field = Field()
optimizer = torch.optim.SGD(field.parameters(), lr=0.01)
for step in range(8):
    optimizer.zero_grad()
    solve(field, torch.randn(1000, 16), 12 + 3 * step).square().mean().backward()
    optimizer.step()
