"""Runs torch.profiler between two allocations, and prints what PyTorch says is allocated."""

import os

import torch
from training import mark_step

before = torch.ones(1 << 20, device="cuda")
with torch.profiler.profile(profile_memory=True) as profiler:
    during = before * 2
assert any(event.device_memory_usage for event in profiler.events())
after = during * 2
print(torch.cuda.memory_allocated(), flush=True)
mark_step()
os._exit(0)  # the profiler's teardown thread may be waiting for a CUDA call
