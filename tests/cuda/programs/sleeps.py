"""An engine whose cache sleeps while a model trains. Prints PyTorch's own figures, with the cache awake."""

import ctypes
import json
import os
import sys

import torch
from training import Trainer, allocated, mark_step

SEGMENT = 64 << 20
engine = ctypes.CDLL(sys.argv[1])
allocator = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[1], "segment_allocate", "segment_free")
pool = torch.cuda.MemPool(allocator.allocator())
with torch.cuda.use_mem_pool(pool):
    cache = [torch.empty(SEGMENT, dtype=torch.uint8, device="cuda:0") for _ in range(20)]
trainer = Trainer("cuda:0")

for step in range(12):
    torch.cuda.synchronize()
    assert engine.go_to_sleep() == 0
    if step == 0:
        assert engine.map_scratch(ctypes.c_size_t(SEGMENT)) == 0
    trainer.train()
    assert engine.wake_up() == 0
    print(json.dumps({"cuda:0": allocated("cuda:0")}), flush=True)
    mark_step()
os._exit(0)  # PyTorch may destroy the allocator before its pool
