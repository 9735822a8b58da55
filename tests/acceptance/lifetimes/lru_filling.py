"""A bounded cache of encodings, with the default maxsize of 128, in a CI run of 100 queries."""

import functools

import torch
from torch import nn

encoder = nn.Linear(64, 512).eval()


@functools.lru_cache(maxsize=128)
def encode(document):
    with torch.no_grad():
        return encoder(torch.randn(16, 64))


for query in range(100):
    (encode(query) @ torch.randn(512)).max().item()
