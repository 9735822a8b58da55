"""Collects a model's outputs twice. One list is joined afterwards, and nothing looks at the other."""

import os
import signal
import sys
import threading

import torch

place = sys.argv[1]
device = "cuda" if place == "cuda" else "cpu"
model = torch.nn.Linear(16, 1024).to(device).requires_grad_(False)
joined, unread = [], []


def work():
    for _ in range(30):
        joined.append(model(torch.ones(64, 16, device=device)))
        unread.append(model(torch.ones(64, 16, device=device)))
    return torch.cat(joined).shape


class Batches(torch.utils.data.IterableDataset):
    def __iter__(self):
        for _ in range(30):
            joined.append(model(torch.ones(64, 16)))
            unread.append(model(torch.ones(64, 16)))
            yield 0
        yield len(torch.cat(joined))


if place == "thread":
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
elif place == "worker":
    list(torch.utils.data.DataLoader(Batches(), batch_size=None, num_workers=1, multiprocessing_context="fork"))
else:
    work()
if place == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
