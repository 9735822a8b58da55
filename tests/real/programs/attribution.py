"""Makes a Grad-CAM heat map for each image, with Captum."""

import argparse

import torch
from captum.attr import LayerGradCam
from torchvision import models


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)

    model = models.resnet18(num_classes=10).eval()
    explainer = LayerGradCam(model, model.layer4)
    heat_maps = []
    for step in range(30):
        image = torch.rand(1, 3, 64, 64)
        # Captum's backward stops at the layer, so the map's history still has what the layers below it saved.
        heat_map = explainer.attribute(image, target=step % 10)  # site
        heat_maps.append(heat_map if args.leak else heat_map.detach())  # culprit
    print(f"peak {torch.cat(heat_maps).max().item():.4f}")


if __name__ == "__main__":
    main()
