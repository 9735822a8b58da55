"""Builds a fresh network per trial and taps one layer with a forward and a backward hook."""

import argparse
import gc

import torch
from torch import nn


def trial(fixed):
    net = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU())
    feature, gradient = None, None

    def keep_feature(module, inputs, output):
        nonlocal feature
        if fixed:
            feature = output.detach().clone()
        else:
            feature = output.clone()  # site culprit

    def keep_gradient(module, grad_input, grad_output):
        nonlocal gradient
        gradient = grad_output[0].clone()

    net[2].register_forward_hook(keep_feature)
    net[2].register_full_backward_hook(keep_gradient)  # culprit
    image = torch.randn(1, 3, 64, 64)  # site
    net(image)  # site
    return feature.mean().item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    for step in range(args.steps):
        level = trial(args.fixed)
        if step % 10 == 9:
            gc.collect()
    print(f"mean activation {level:.4f}")


if __name__ == "__main__":
    main()
