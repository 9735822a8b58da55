"""A service gains a worker thread now and then, and each gets its own copy of PyTorch's thread-local variables."""

from concurrent.futures import ThreadPoolExecutor

import torch


def handle():
    return torch.randn(32, 256).sum().item()


workers = []
for request in range(40):
    if request % 12 == 0:
        workers.append(ThreadPoolExecutor(1))
    workers[request % len(workers)].submit(handle).result()
