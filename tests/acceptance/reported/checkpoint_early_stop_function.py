"""Trains a checkpointed block that ends in a custom two-output Function."""

import argparse

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class SplitGate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        gate = torch.sigmoid(x)  # site
        value = torch.tanh(x)  # site
        ctx.save_for_backward(gate, value)  # culprit
        return gate, value

    @staticmethod
    def backward(ctx, grad_gate, grad_value):
        gate, value = ctx.saved_tensors
        return grad_gate * gate * (1 - gate) + grad_value * (1 - value * value)


def block(x):
    return SplitGate.apply(x)


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

field = nn.Parameter(torch.randn(128, 512))
for step in range(args.steps):
    with torch.utils.checkpoint.set_checkpoint_early_stop(not args.fixed):
        gate, value = checkpoint(block, field, use_reentrant=False)
    loss = (gate * value).mean()
    field.grad = None
    loss.backward()
print(f"loss {loss.item():.4f}")
