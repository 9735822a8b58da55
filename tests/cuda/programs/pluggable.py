"""Keeps 4 MiB a step. The arguments name a pluggable allocator: its library, and its functions' prefix."""

import sys

import torch

if len(sys.argv) > 1:
    library, prefix = sys.argv[1:]
    allocator = torch.cuda.memory.CUDAPluggableAllocator(library, f"{prefix}_allocate", f"{prefix}_free")
    torch.cuda.memory.change_current_allocator(allocator)
weight = torch.empty(4096, 256, device="cuda")
outputs = []
for step in range(30):
    outputs.append(weight * 2)
