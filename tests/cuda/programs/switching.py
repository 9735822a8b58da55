"""switching.py LIBPOOL: changes where tensors come from, and prints the bytes in tensors at each step."""

import ctypes
import json
import os
import sys

import torch

MIB = 1 << 20
mark_step = getattr(ctypes.CDLL(None), "leaktrace_step", lambda: None)
live = {}


def make(name, size):
    live[name] = torch.empty(size, dtype=torch.uint8, device="cuda")
    end_step()


def drop(name):
    del live[name]
    end_step()


def end_step():
    print(json.dumps(sum(tensor.nbytes for tensor in live.values())), flush=True)
    mark_step()


make("cached", 1024)
torch.cuda.memory.caching_allocator_enable(False)
make("like a segment", 2 * MIB)
make("odd", 1000)
drop("cached")
torch.cuda.memory.caching_allocator_enable(True)
make("from the cache", 512)
make("in a new segment", 4 * MIB)
drop("like a segment")

custom = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[1], "pool_allocate", "pool_free")
pool = torch.cuda.MemPool(custom.allocator())
with torch.cuda.use_mem_pool(pool):
    make("pooled", 2048)
print(json.dumps(torch.cuda.memory_reserved() + live["odd"].nbytes), flush=True)
os._exit(0)  # PyTorch may free the pool after its functions
