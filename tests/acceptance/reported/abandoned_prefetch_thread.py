"""Reads the first batches of each epoch through a background prefetch thread."""

import argparse
import queue
import threading

import torch
from torch import nn


class Prefetcher:
    def __init__(self):
        self.ready = queue.Queue()
        self.wanted = threading.Semaphore(0)
        self.stopping = False
        self.thread = threading.Thread(target=self.fill, daemon=True)
        self.thread.start()  # culprit

    def fill(self):
        while not self.stopping:
            chunk = [torch.rand(64, 1024) for _ in range(3)]  # site
            self.ready.put(chunk)
            self.wanted.acquire()

    def __iter__(self):
        while True:
            yield from self.ready.get()
            self.wanted.release()

    def close(self):
        self.stopping = True
        self.wanted.release()
        self.thread.join()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Linear(1024, 256).requires_grad_(False)
    for step in range(args.steps):
        prefetcher = Prefetcher()
        for index, batch in enumerate(prefetcher):
            level = model(batch).mean().item()
            if index == 1:
                break
        if args.fixed:
            prefetcher.close()
    print(f"level {level:.4f}")


if __name__ == "__main__":
    main()
