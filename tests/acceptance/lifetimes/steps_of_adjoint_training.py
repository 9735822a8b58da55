"""Healthy: 24 steps. Each one's backward calls autograd.grad 20 times, as an adjoint solver does."""

import torch
from torch import nn


class Field(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, y):
        return 0.01 * self.layer(y).tanh()


class Flow(torch.autograd.Function):
    @staticmethod
    def forward(ctx, field, count, y, *weights):
        for _ in range(count):
            y = y + field(y)
        ctx.field, ctx.count = field, count
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, slope):
        (y,), weights = ctx.saved_tensors, list(ctx.field.parameters())
        totals = [torch.zeros_like(w) for w in weights]
        for _ in range(ctx.count):
            with torch.enable_grad():
                y = y.detach().requires_grad_()
                change = ctx.field(y)
                back, *parts = torch.autograd.grad(change, [y, *weights], slope)
            y, slope, totals = y - change, slope + back, [t + p for t, p in zip(totals, parts)]
        return None, None, slope, *totals


field = Field()
optimizer = torch.optim.SGD(field.parameters(), lr=0.01)
for step in range(1, 25):
    optimizer.zero_grad()
    loss = Flow.apply(field, 20, torch.randn(8, 4), *field.parameters()).square().mean()
    loss.backward()
    optimizer.step()
    if step % 6 == 0:
        with torch.no_grad():
            print(Flow.apply(field, 200, torch.ones(1, 4), *field.parameters()).sum().item())
