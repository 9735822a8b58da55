"""Creates a heat-map explainer for every image and applies it to a shared model."""

import argparse

import torch
from torch import nn


class Explainer:
    def __init__(self, model, layer):
        self.model = model
        self.activation = None
        self.handle = layer.register_forward_hook(self.on_forward)  # culprit

    def on_forward(self, module, inputs, output):
        self.activation = output.detach().clone()  # site

    def heat_map(self, image):
        self.model(image)
        return self.activation.clamp(min=0).mean(1)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
    for step in range(args.steps):
        explainer = Explainer(model, model[0])
        peak = explainer.heat_map(torch.rand(1, 3, 64, 64)).max().item()
        if args.fixed:
            explainer.handle.remove()
        del explainer
    print(f"peak {peak:.4f}")


if __name__ == "__main__":
    main()
