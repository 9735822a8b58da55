"""Hands predictions to a writer thread through a bounded queue."""

import argparse
import io
import queue
import threading

import torch
from torch import nn


def write(outbox):
    while (predictions := outbox.get()) is not None:
        torch.save(predictions, io.BytesIO())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=40)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(16, 1024).requires_grad_(False)
    outbox = queue.Queue(maxsize=3)
    writer = threading.Thread(target=write, args=(outbox,))
    writer.start()
    for step in range(args.steps):
        outbox.put(model(torch.randn(128, 16)))
    outbox.put(None)
    writer.join()
    print("written")


if __name__ == "__main__":
    main()
