"""Trains with DDP over gloo. Every rank keeps its outputs, and rank 1 keeps more besides."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 256))
everywhere, only_here = [], []
for step in range(40):
    output = model(torch.ones(64, 16))
    output.sum().backward()
    everywhere.append(output.detach())
    if dist.get_rank() == 1:
        only_here.append(torch.ones(100_000))
dist.barrier()
dist.destroy_process_group()
