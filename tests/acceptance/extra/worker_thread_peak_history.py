"""Trains on a background thread, tracking the largest activation norm that it has seen."""

import argparse
import threading

import torch
from torch import nn


class Learner(threading.Thread):
    def __init__(self, steps, detach):
        super().__init__(name="learner")
        self.steps, self.detach = steps, detach
        self.body, self.head = nn.Linear(16, 1024), nn.Linear(1024, 1)
        self.peak = torch.zeros(())

    def run(self):
        for step in range(self.steps):
            hidden = self.body(torch.randn(96, 16))  # site
            norm = (hidden.detach() if self.detach else hidden).norm()
            self.peak = torch.maximum(self.peak, norm)  # culprit
            self.head(hidden).pow(2).mean().backward()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    learner = Learner(args.steps, args.fixed)
    learner.start()
    learner.join()
    print(f"peak {learner.peak.item():.4f}")


if __name__ == "__main__":
    main()
