"""Hands each of a model's outputs to NumPy at once, in the way that the argument names, and joins them later."""

import sys

import numpy
import torch

convert = {"numpy": torch.Tensor.numpy, "dlpack": numpy.from_dlpack}[sys.argv[1]]
model = torch.nn.Linear(16, 1024).requires_grad_(False)
outputs = []
for _ in range(30):
    outputs.append(convert(model(torch.ones(48, 16))))
numpy.stack(outputs)
