# type: ignore  # what PyTorch annotates differs from one release to the next
"""Leak one chain of autograd nodes, and take a snapshot that has all of it. Runs only under leaktrace."""

import ctypes
import sys

import torch

STEPS = 100
nodes = int(sys.argv[1])
recorder = ctypes.PyDLL(None)

weight = torch.ones(1, requires_grad=True)
total = torch.zeros(1)
for _ in range(STEPS):
    for _ in range(nodes // STEPS):
        total = total + weight
    recorder.leaktrace_step()
recorder.leaktrace_snapshot(b"whole chain")
