"""Names the module whose output first turns NaN, and the batch that caused it."""

import argparse

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook


class NanGuard:
    def __init__(self, batch):
        self.batch = batch

    def __call__(self, module, inputs, output):
        if output.isnan().any():
            raise FloatingPointError(f"{module} on a batch with mean {self.batch.mean()}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(768, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(args.steps):
        batch = torch.randn(128, 768)  # site
        handle = register_module_forward_hook(NanGuard(batch))  # culprit
        loss = model(batch).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if args.fixed:
            handle.remove()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
