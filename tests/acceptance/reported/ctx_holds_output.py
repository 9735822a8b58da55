"""Trains through a custom activation that reuses its result, collecting garbage only rarely."""

import argparse
import gc

import torch
from torch import nn


class SoftClip(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, use_saved):
        result = torch.tanh(x)  # site
        ctx.use_saved = use_saved
        if use_saved:
            ctx.save_for_backward(result)
        else:
            ctx.result = result  # culprit
        return result

    @staticmethod
    def backward(ctx, grad):
        result = ctx.saved_tensors[0] if ctx.use_saved else ctx.result
        return grad * (1 - result * result), None


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    layer = nn.Linear(32, 1024)
    gc.disable()
    for step in range(args.steps):
        loss = SoftClip.apply(layer(torch.randn(128, 32)), args.fixed).pow(2).mean()
        layer.zero_grad()
        loss.backward()
        if step % 1000 == 999:
            gc.collect()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
