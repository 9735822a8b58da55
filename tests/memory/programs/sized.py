"""Programs whose peak depends on a size: `sized.py KIND SIZE [DEVICE]`."""

import sys

import torch
from torch import nn

kind, size = sys.argv[1], int(sys.argv[2])
torch.set_default_device(sys.argv[3] if len(sys.argv) > 3 else "cpu")


def train(model, loss_of):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        loss_of().backward()
        optimizer.step()
        optimizer.zero_grad()


def batch():
    """The optimizer makes the peak at small sizes, and the logits at large ones."""
    model = nn.Sequential(nn.Embedding(8000, 128), nn.Linear(128, 128), nn.GELU(), nn.Linear(128, 8000))
    tokens = torch.randint(8000, (size, 32))
    train(model, lambda: nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()))


def length():
    """Attention with dropout keeps its scores, which grow with the square of the length."""
    layer = nn.TransformerEncoderLayer(128, 8, 512, batch_first=True)
    model = nn.TransformerEncoder(layer, 2)
    train(model, lambda: model(torch.randn(2, size, 128)).square().mean())


def images():
    def stage(width):
        return nn.Conv2d(width, 2 * width, 3, padding=1), nn.BatchNorm2d(2 * width), nn.ReLU(), nn.MaxPool2d(2)

    model = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), *stage(16), *stage(32), nn.Flatten(), nn.LazyLinear(10))
    model(torch.randn(size, 3, 96, 96))
    train(model, lambda: model(torch.randn(size, 3, 96, 96)).sum())


def unrolled():
    """There are more tensors, not larger ones."""
    cell = nn.GRUCell(256, 256)

    def loss():
        state = None
        for _ in range(size):
            state = cell(torch.randn(128, 256), state)
        return state.sum()

    train(cell, loss)


@torch.no_grad()
def collected():
    """Larger batches are fewer, so what is collected stays the same."""
    model = nn.Sequential(nn.Linear(64, 16384), nn.GELU(), nn.Linear(16384, 64))
    data = torch.randn(256, 64, 64)
    return torch.cat([model(part) for part in data.split(size)])


@torch.no_grad()
def generated():
    layers = [nn.Linear(512, 512) for _ in range(4)]
    caches = [torch.randn(64, 4, 512) for _ in layers]
    for _ in range(size):
        for index, layer in enumerate(layers):
            caches[index] = torch.cat([caches[index], layer(caches[index][:, -1:])], 1)


def workspace():
    """A library's buffer jumps between two small sizes, and no further."""
    buffer = bytearray(4096 if size == 1 else 262144)
    batch()
    return buffer


def narrow():
    """At small sizes its activations are too small to be followed."""
    model = nn.Sequential(*[nn.Linear(128, 128) for _ in range(8)])
    train(model, lambda: model(torch.randn(size, 128)).sum())


globals()[kind]()
