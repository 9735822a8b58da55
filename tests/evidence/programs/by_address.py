"""Reads a list of a model's outputs through their addresses."""

import ctypes

import torch

model = torch.nn.Linear(16, 1024).requires_grad_(False)
outputs = []
for _ in range(30):
    outputs.append(model(torch.ones(48, 16)))
for output in outputs:
    ctypes.string_at(output.data_ptr(), 8)
