"""Trains one linear probe per layer of a frozen network, collecting features with hooks."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn


def tapped_layers(model):
    return [m for m in model.modules() if isinstance(m, (nn.Conv2d, nn.Linear))]


def extract_sizes(model, sample):
    seen_inputs, seen_outputs = [], []

    def note_shapes(module, inputs, output):
        seen_inputs.append(inputs[0].flatten(1))  # culprit
        seen_outputs.append(output)  # culprit

    handles = [m.register_forward_hook(note_shapes) for m in tapped_layers(model)]  # culprit
    model(sample)
    if args.fixed:
        for handle in handles:
            handle.remove()
    return [t.shape[1] for t in seen_inputs]


def extract_features(model, batch):
    features = []

    def grab(module, inputs, output):
        features.append(inputs[0].detach())

    handles = [m.register_forward_hook(grab) for m in tapped_layers(model)]
    model(batch)  # site
    for handle in handles:
        handle.remove()
    return features


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

backbone = (
    nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8 * 16 * 16, 10),
    )
    .eval()
    .requires_grad_(False)
)
probes = [nn.Linear(width, 10) for width in extract_sizes(backbone, torch.randn(1, 3, 16, 16))]
optimizers = [torch.optim.Adam(probe.parameters()) for probe in probes]
for step in range(args.steps):
    images = torch.randn(32, 3, 16, 16)  # site
    labels = torch.randint(10, (32,))
    with torch.no_grad():
        layer_features = extract_features(backbone, images)
    for feature, probe, optimizer in zip(layer_features, probes, optimizers):
        loss = F.cross_entropy(probe(feature.flatten(1)), labels)
        optimizer.zero_grad()
        loss.backward(retain_graph=True)
        optimizer.step()
print(f"last probe loss {loss.item():.4f}")
