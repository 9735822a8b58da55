"""Masks a random part of the gradient on each step, as soon as it is accumulated."""

import argparse

import torch
from torch import nn


def mask_gradient(parameter):
    keep = torch.empty_like(parameter).bernoulli_(0.99)  # site

    def apply_mask(leaf):
        leaf.grad.mul_(keep)

    return parameter.register_post_accumulate_grad_hook(apply_mask)  # culprit


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(512, 256)
    for step in range(args.steps):
        handle = mask_gradient(model.weight)
        loss = model(torch.randn(8, 512)).pow(2).mean()
        model.zero_grad()
        loss.backward()
        if args.fixed:
            handle.remove()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
