"""Trains torchvision's ResNet-18 on images from two DataLoader workers, and counts one layer's dead units."""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms


def watch(layer, window):
    activations = []

    def count_dead_units(module, inputs, output):
        activations.append(output.detach())  # culprit
        if window:
            del activations[:-window]
        module.dead_units = (activations[0] + activations[-1] == 0).sum().item()

    layer.register_forward_hook(count_dead_units)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)

    augment = transforms.Compose(
        [transforms.RandomResizedCrop(64), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    )
    loader = DataLoader(datasets.FakeData(64, (3, 80, 80), transform=augment), batch_size=2, num_workers=2)
    model = models.resnet18(num_classes=10)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    watch(model.layer1, window=None if args.leak else 2)
    for images, labels in loader:
        logits = model(images)  # site
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
    print(f"{model.layer1.dead_units} dead units")


if __name__ == "__main__":
    main()
