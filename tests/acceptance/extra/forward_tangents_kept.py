"""Estimates a gradient from directional derivatives, in forward mode."""

import argparse

import torch
from torch import nn
from torch.autograd import forward_ad


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    weight = nn.Linear(512, 256).weight.detach()
    probes, slope = [], 0.0
    with forward_ad.dual_level():
        for step in range(args.steps):
            dual = forward_ad.make_dual(weight, torch.randn_like(weight))  # site
            loss = (torch.randn(4, 512) @ dual.T).pow(2).mean()
            slope += forward_ad.unpack_dual(loss).tangent.item()
            probes.append(dual.detach() if args.fixed else dual)  # culprit
    print(f"slope {slope / len(probes):.4f}")


if __name__ == "__main__":
    main()
