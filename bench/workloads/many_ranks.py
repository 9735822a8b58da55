# type: ignore  # what PyTorch annotates differs from one release to the next
"""Forks as many short training ranks as its argument says, one after another."""

import os
import sys

import torch

torch.set_num_threads(1)
for rank in range(int(sys.argv[1])):
    os.environ["RANK"] = str(rank)
    if os.fork() == 0:
        model = torch.nn.Sequential(*[torch.nn.Linear(16, 16) for _ in range(8)])
        for _ in range(8):
            model(torch.randn(4, 16)).sum().backward()
        os._exit(0)
    os.wait()
