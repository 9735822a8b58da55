"""Captures activations and gradients with hooks that last for one step."""

import argparse
import contextlib

import torch
from torch import nn


@contextlib.contextmanager
def captured(layer):
    seen = []
    handles = [
        layer.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0])),
        layer.register_full_backward_hook(lambda module, grad_input, grad_output: seen.append(grad_input[0])),
        layer.weight.register_hook(seen.append),
    ]
    try:
        yield seen
    finally:
        for handle in handles:
            handle.remove()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(16, 1024), nn.Tanh(), nn.Linear(1024, 8))
    for step in range(args.steps):
        with captured(model[2]) as seen:
            model(torch.randn(128, 16)).pow(2).mean().backward()
        level = sum(tensor.abs().mean().item() for tensor in seen)
    print(f"level {level:.4f}")


if __name__ == "__main__":
    main()
